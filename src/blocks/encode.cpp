#include "blocks/encode.h"

#include <cmath>
#include <cstring>
#include <map>

#include "blocks/codebook.h"
#include "blocks/rounder.h"
#include "core/error.h"
#include "core/half.h"

namespace myna {
namespace {

using blocks::kLanes;
using blocks::within_range;

template <std::uint16_t (*kNarrow)(float)>
void encode_halves(std::span<const float> values, std::byte* bytes) {
  for (std::size_t i = 0; i < values.size(); ++i) {
    const std::uint16_t bits = kNarrow(values[i]);
    std::memcpy(bytes + i * sizeof bits, &bits, sizeof bits);
  }
}

// The most thorough that takes about as long as llama.cpp does for the type. docs/quantizing-results.md has the
// figures.
ScaleSearch default_search(ElementType type, bool has_importances) {
  using enum ElementType;
  switch (type) {
    case q8_0: return ScaleSearch::plain;
    case q6_k: return ScaleSearch::quick;
    case tq1_0:
    case tq2_0:
    case q4_1:
    case q5_1: return has_importances ? ScaleSearch::wide : ScaleSearch::plain;
    case q4_0:
    case q5_0:
    case q3_k: return has_importances ? ScaleSearch::wide : ScaleSearch::quick;
    default: return has_importances ? ScaleSearch::exact : ScaleSearch::quick;
  }
}

const blocks::Rounder& rounder_for(ElementType type, ScaleSearch search) {
  thread_local std::map<std::pair<ElementType, ScaleSearch>, blocks::Rounder> known;
  return known.try_emplace({type, search}, type, search).first->second;
}

MYNA_VECTORIZED float mean_square(std::span<const float> row) {
  blocks::Lanes sums{};
  for (std::size_t first = 0; first < row.size(); first += kLanes) {
#pragma omp simd
    for (int lane = 0; lane < kLanes; ++lane) {
      const float value = within_range(row[first + lane]);
      sums[lane] += value * value;
    }
  }
  return std::accumulate(sums.begin(), sums.end(), 0.0F) / static_cast<float>(row.size());
}

// A stretch of a row, ready for the searches.
struct Stretch {
  alignas(64) std::array<float, Block::kMaxLength> values;
  alignas(64) std::array<float, Block::kMaxLength> weights;
};

MYNA_VECTORIZED void copy_within_range(std::span<const float> values, Stretch& stretch) {
#pragma omp simd
  for (std::size_t i = 0; i < values.size(); ++i) stretch.values[i] = within_range(values[i]);
}

MYNA_VECTORIZED void weigh(int count, float variance, std::span<const float> importances, Stretch& stretch) {
  constexpr float kLeastShare = 1e-9F;  // Columns that calibration never drove still count, and equally.
#pragma omp simd
  for (int i = 0; i < count; ++i) stretch.weights[i] = blocks::emphasis(stretch.values[i], variance);
  if (importances.empty()) return;
  const float most = std::max(std::ranges::max(importances), std::numeric_limits<float>::min());
#pragma omp simd
  for (int i = 0; i < count; ++i) stretch.weights[i] *= importances[i] / most + kLeastShare;
}

void encode_blocks(ElementType type, std::span<const float> row, std::byte* bytes, const RoundingOptions& options) {
  const std::span<const float> importances = options.importances;
  const ScaleSearch search = options.search.value_or(default_search(type, !importances.empty()));
  const blocks::Rounder& rounder = rounder_for(type, search);
  const int length = rounder.form().length;
  const int block_bytes = traits(type).block_bytes;
  const float variance = search == ScaleSearch::plain ? 0 : mean_square(row);

  Stretch stretch;
  stretch.weights.fill(1);
  Block block;
  for (std::size_t first = 0; first < row.size(); first += Block::kMaxLength) {
    const auto count = static_cast<int>(std::min<std::size_t>(Block::kMaxLength, row.size() - first));
    copy_within_range(row.subspan(first, count), stretch);
    if (search != ScaleSearch::plain)
      weigh(count, variance, importances.empty() ? importances : importances.subspan(first, count), stretch);
    for (int at = 0; at < count; at += length, bytes += block_bytes) {
      rounder.round_block(
          {std::span(stretch.values).subspan(at, length), std::span(stretch.weights).subspan(at, length)}, block);
      pack_block(type, block, bytes);
    }
  }
}

// There is no search: the largest value gets one of the two highest levels, so what was MXFP4 before stays as it was.
void encode_mxfp4(std::span<const float> row, std::byte* bytes) {
  constexpr int kLength = block_form(ElementType::mxfp4).length, kBias = 127, kHighestPower = 2, kSign = 8;
  for (; !row.empty(); row = row.subspan(kLength)) {
    float largest = std::numeric_limits<float>::min();
    for (const float value : row.first(kLength)) largest = std::max(largest, std::abs(value));
    const int exponent = std::max(std::ilogb(largest) - kHighestPower, -kBias);
    const auto code_of = [per_level = std::ldexp(2.0, -exponent)](float value) {
      int code = value < 0 ? kSign : 0;
      for (int i = 1; i < kSign; ++i)
        code += 2 * std::abs(value) * per_level > kFp4Levels[i - 1] + kFp4Levels[i] ? 1 : 0;
      return code;
    };
    *bytes++ = static_cast<std::byte>(exponent + kBias);
    for (int i = 0; i < kLength / 2; ++i)
      *bytes++ = static_cast<std::byte>(code_of(row[i]) | code_of(row[kLength / 2 + i]) << 4);
  }
}

}  // namespace

bool can_encode(ElementType type) {
  using enum ElementType;
  constexpr std::array kOnlyRead{nvfp4, scaled_nvfp4, q1_0, q2_0};
  return !has_codebook(type) && std::ranges::count(kOnlyRead, type) == 0;
}

void encode_values(ElementType type, std::span<const float> values, std::byte* bytes, const RoundingOptions& options) {
  require(can_encode(type), "{} blocks cannot be written", traits(type).name);
  if (type == ElementType::f32) {
    std::memcpy(bytes, values.data(), values.size_bytes());
  } else if (type == ElementType::f16) {
    encode_halves<float_to_f16>(values, bytes);
  } else if (type == ElementType::bf16) {
    encode_halves<float_to_bf16>(values, bytes);
  } else if (type == ElementType::mxfp4) {
    encode_mxfp4(values, bytes);
  } else {
    encode_blocks(type, values, bytes, options);
  }
}

}  // namespace myna
