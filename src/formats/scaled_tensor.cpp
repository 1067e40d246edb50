#include "formats/scaled_tensor.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <limits>

#include "blocks/block.h"
#include "blocks/small_floats.h"
#include "core/half.h"

namespace myna {
namespace {

constexpr BlockForm kMxfp4Form = block_form(ElementType::mxfp4), kNvfp4Form = block_form(ElementType::nvfp4);

using ByteValues = std::array<float, 256>;

float e4m3_or_nan(std::uint8_t bits) {
  return (bits & kE4m3Nan) == kE4m3Nan ? std::numeric_limits<float>::quiet_NaN() : e4m3_to_float(bits);
}

ByteValues values_of_bytes(float (*value_of)(std::uint8_t)) {
  ByteValues values;
  for (int bits = 0; bits < std::ssize(values); ++bits) values[bits] = value_of(bits);
  return values;
}

// Writes kCount codes that were in pairs as ggml holds them: the first half of them in the bytes' low halves.
template <int kCount>
std::byte* split_pairs(const std::byte* pairs, std::byte* halves) {
  constexpr std::byte kLow{0x0F}, kHigh{0xF0};
  for (int i = 0; i < kCount / 4; ++i) {
    const std::byte early = pairs[i], late = pairs[kCount / 4 + i];
    halves[2 * i] = (early & kLow) | late << 4;
    halves[2 * i + 1] = early >> 4 | (late & kHigh);
  }
  return halves + kCount / 2;
}

}  // namespace

void ScaledTensor::decode(std::int64_t first_row, std::span<float> values) const {
  for (; !values.empty(); values = values.subspan(columns.size)) decode_row(first_row++, values.first(columns.size));
}

void ScaledTensor::write_row(std::int64_t row, ElementType type, std::byte* bytes) const {
  if (type == ElementType::mxfp4) return write_mxfp4(row, bytes);
  if (type == ElementType::scaled_nvfp4) return write_nvfp4(row, bytes);
  decode_row(row, {reinterpret_cast<float*>(bytes), static_cast<std::size_t>(columns.size)});
}

ElementType ScaledTensor::compact_type() const {
  if (code_kind == Codes::e4m3 || code_kind == Codes::e5m2) return ElementType::f32;
  if (scale_kind == Scales::e8m0) return ElementType::mxfp4;
  const auto is_normal_f16 = [](float own) {
    return own / kNvfp4ScaleUnit >= 0x1p-14F && own / kNvfp4ScaleUnit <= 65504;
  };
  const bool fits = columns.size % kNvfp4Form.length == 0 && std::ranges::all_of(factors, is_normal_f16);
  return fits ? ElementType::scaled_nvfp4 : ElementType::f32;
}

std::string_view ScaledTensor::format_name() const {
  if (code_kind == Codes::e4m3) return "F8_E4M3";
  if (code_kind == Codes::e5m2) return "F8_E5M2";
  return scale_kind == Scales::e8m0 ? "MXFP4" : "NVFP4";
}

std::span<const std::byte> ScaledTensor::codes_of(std::int64_t first_row, std::int64_t count) const {
  const std::size_t row_bytes = codes.size() / (matrices * rows.size);
  return codes.subspan(first_row * row_bytes, count * row_bytes);
}

std::int64_t ScaledTensor::first_scale(std::int64_t row) const {
  const std::int64_t matrix = matrices_share_scales ? 0 : row / rows.size;
  return (matrix * rows.blocks() + row % rows.size / rows.block) * columns.blocks();
}

float ScaledTensor::scale(std::int64_t index) const {
  const auto as = [&](ElementType type) {
    float value = 0;
    decode_values(type, &scales[byte_count(type, index)], {&value, 1});
    return value;
  };
  switch (scale_kind) {
    case Scales::f32: return as(ElementType::f32);
    case Scales::f16: return as(ElementType::f16);
    case Scales::bf16: return as(ElementType::bf16);
    case Scales::e4m3: return e4m3_or_nan(std::to_integer<std::uint8_t>(scales[index]));
    case Scales::e8m0: return e8m0_to_float(std::to_integer<std::uint8_t>(scales[index]));
    default: return 1;
  }
}

float ScaledTensor::factor(std::int64_t row) const {
  return factors[row / (matrices * rows.size / std::ssize(factors))];
}

void ScaledTensor::decode_row(std::int64_t row, std::span<float> values) const {
  static const ByteValues kE4m3Values = values_of_bytes(e4m3_or_nan), kE5m2Values = values_of_bytes(e5m2_to_float);
  const std::span<const std::byte> own = codes_of(row, 1);
  if (code_kind == Codes::nvfp4_blocks) {
    decode_values(ElementType::nvfp4, own.data(), values);
  } else if (code_kind == Codes::e2m1) {
    for (std::size_t i = 0; i < values.size(); ++i)
      values[i] = static_cast<float>(kFp4Levels[std::to_integer<int>(own[i / 2] >> i % 2 * 4) & 15]) / 2;
  } else {
    const ByteValues& table = code_kind == Codes::e4m3 ? kE4m3Values : kE5m2Values;
    std::ranges::transform(own, values.begin(), [&](std::byte code) { return table[std::to_integer<int>(code)]; });
  }

  const float of_rows = factor(row);
  std::int64_t index = first_scale(row);
  for (std::int64_t first = 0; first < columns.size; first += columns.block) {
    const float both = scale(index++) * of_rows;
    for (float& value : values.subspan(first, std::min(columns.block, columns.size - first))) value *= both;
  }
}

void ScaledTensor::write_mxfp4(std::int64_t row, std::byte* bytes) const {
  const std::byte* pairs = codes_of(row, 1).data();
  for (const std::byte exponent : scales.subspan(first_scale(row), columns.blocks())) {
    *bytes = exponent;
    bytes = split_pairs<kMxfp4Form.length>(pairs, bytes + 1);
    pairs += kMxfp4Form.length / 2;
  }
}

void ScaledTensor::write_nvfp4(std::int64_t row, std::byte* bytes) const {
  constexpr int kGroups = kNvfp4Form.groups();
  const std::uint16_t of_rows = float_to_f16(factor(row) / kNvfp4ScaleUnit);
  const std::byte* from = codes_of(row, 1).data();
  const int block_bytes = traits(ElementType::nvfp4).block_bytes;
  std::int64_t index = first_scale(row);
  for (std::int64_t first = 0; first < columns.size; first += kNvfp4Form.length, index += kGroups) {
    bytes = std::copy_n(reinterpret_cast<const std::byte*>(&of_rows), sizeof of_rows, bytes);
    if (code_kind == Codes::nvfp4_blocks) {
      bytes = std::copy_n(from, block_bytes, bytes);
      from += block_bytes;
      continue;
    }
    bytes = std::copy_n(&scales[index], kGroups, bytes);
    for (int group = 0; group < kGroups; ++group, from += kNvfp4Form.group / 2)
      bytes = split_pairs<kNvfp4Form.group>(from, bytes);
  }
}

}  // namespace myna
