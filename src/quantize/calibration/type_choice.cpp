#include "quantize/calibration/type_choice.h"

#include <algorithm>
#include <array>

#include "core/error.h"
#include "quantize/calibration/allocation.h"

namespace myna {
namespace {

using enum ElementType;
using Candidates = std::vector<std::vector<ElementType>>;  // For each tensor, smallest first.

constexpr std::array kCandidates{q2_k, q3_k, iq4_xs, iq4_nl, q4_k, q4_1, q5_0, q5_k, q5_1, q6_k, q8_0};  // By size.
constexpr std::int64_t kRoundingKeysBytes = 1024;  // Room for the metadata that gguf_size leaves out.

// llama.cpp rounds a product's input to 8 bits, in blocks as long as the weights'. A channel with this many times the
// typical power adds an error of a tenth of their size to all others in its block. GPT-2's last state is far beyond it.
constexpr float kDrowningPower = 2000;

bool needs_short_blocks(const SourceTensor& tensor, const ImportanceMatrix& importance) {
  const auto found = importance.entries.find(tensor.name);
  if (found == importance.entries.end() || LayerPlace::of(tensor.name).layer >= 0) return false;
  std::vector<float> powers = found->second.mean_squares();
  std::ranges::sort(powers);
  return !powers.empty() && powers.back() > kDrowningPower * powers[powers.size() / 2];
}

ElementType with_short_blocks(ElementType type) {
  if (type == q6_k) return q5_1;
  if (type == q5_k) return q5_0;
  return type == q4_k ? iq4_nl : type;
}

Candidates candidates_of(const SourceModel& model, const TensorTypes& usual, const ImportanceMatrix& importance) {
  Candidates candidates(usual.size());
  for (std::size_t i = 0; i < usual.size(); ++i) {
    const SourceTensor& tensor = model.tensors[i];
    if (!tensor.is_roundable || !is_quantized(usual[i])) {
      candidates[i] = {usual[i]};
      continue;
    }
    const bool is_short = needs_short_blocks(tensor, importance);
    std::ranges::copy_if(kCandidates, std::back_inserter(candidates[i]), [&](ElementType type) {
      const int length = traits(type).block_length;
      return tensor.columns() % length == 0 && (!is_short || length == traits(q8_0).block_length);
    });
  }
  return candidates;
}

// Beyond the smallest file that the candidates allow.
std::int64_t spare_bytes(const SourceModel& model, const Candidates& candidates, std::int64_t bytes) {
  TensorTypes smallest;
  for (const auto& types : candidates) smallest.push_back(types.front());
  const std::int64_t least = gguf_size(model, smallest) + kRoundingKeysBytes;
  require(bytes >= least, "{} needs at least {} bytes, but the target is {}", model.name, least, bytes);
  return bytes - least;
}

std::int64_t padded_bytes(const SourceTensor& tensor, ElementType type) {
  constexpr std::int64_t kAlignment = 32;
  return round_up(byte_count(type, tensor.size()), kAlignment);
}

double median_of(const Sensitivities& sensitivities) {
  std::vector<double> all;
  for (const auto& [name, sensitivity] : sensitivities) all.push_back(sensitivity);
  std::ranges::sort(all);
  return all.empty() ? 1 : all[all.size() / 2];
}

}  // namespace

void protect_output(const SourceModel& model, const ImportanceMatrix& importance, TensorTypes& types) {
  for (std::size_t i = 0; i < types.size(); ++i) {
    if (model.tensors[i].is_roundable && needs_short_blocks(model.tensors[i], importance))
      types[i] = with_short_blocks(types[i]);
  }
}

void require_reachable(const SourceModel& model, const TensorTypes& usual, std::int64_t bytes) {
  spare_bytes(model, candidates_of(model, usual, {}), bytes);
}

TensorTypes types_for_size(ThreadPool& pool, const SourceModel& model, const TensorTypes& usual, std::int64_t bytes,
                           const ImportanceMatrix& importance, const Sensitivities& sensitivities) {
  const Candidates candidates = candidates_of(model, usual, importance);
  const std::int64_t spare = spare_bytes(model, candidates, bytes);
  const double median = median_of(sensitivities);
  // A stack of experts does the work of a whole MLP, and an embedding feeds every layer.
  const auto guess = [&](const SourceTensor& tensor) {
    return importance.entries.contains(tensor.name) && tensor.shape.size() == 2 ? median : 4 * median;
  };
  std::vector<std::vector<SizedLoss>> menus(usual.size());
  pool.for_each(static_cast<int>(usual.size()), [&](int i, int /*thread*/) {
    const SourceTensor& tensor = model.tensors[i];
    const auto found = sensitivities.find(tensor.name);
    // A probe is short, and may miss what a tensor is for.
    const double sensitivity = found != sensitivities.end() ? std::max(found->second, median / 8) : guess(tensor);
    for (const ElementType type : candidates[i]) {
      const double error = candidates[i].size() > 1 ? sampled_error(tensor, type, importance) : 0;
      menus[i].push_back({padded_bytes(tensor, type), sensitivity * error});
    }
  });
  model.release_pages();

  std::int64_t for_tensors = spare;
  for (const std::vector<SizedLoss>& menu : menus) for_tensors += menu.front().bytes;
  const std::vector<int> chosen = allocate_bytes(menus, for_tensors);
  TensorTypes types = usual;
  for (std::size_t i = 0; i < types.size(); ++i) types[i] = candidates[i][chosen[i]];
  return types;
}

}  // namespace myna
