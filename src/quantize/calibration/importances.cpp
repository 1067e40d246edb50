#include "quantize/calibration/importances.h"

#include <algorithm>
#include <climits>

#include "core/error.h"
#include "formats/excerpt.h"
#include "nn/weights.h"
#include "quantize/calibration/input_watch.h"

namespace myna {
namespace {

constexpr std::string_view kSeparateExpert = "mlp.experts.";

struct Place {
  std::string name;
  int matrix = 0;
};

// GGUF stacks a layer's experts. Some checkpoints keep them apart, and some also join gate and up.
std::vector<Place> places_of(const MatrixOrigin& origin) {
  const std::string& name = origin.name;
  if (const std::size_t at = name.find(kSeparateExpert); at != std::string::npos) {
    const std::string rest = name.substr(at + kSeparateExpert.size());  // "3.up_proj.weight"
    const std::size_t kind = rest.find('.') + 1;
    return {{fmt::format("{}ffn_{}_exps.weight", name.substr(0, at), rest.substr(kind, rest.find('_') - kind)),
             std::stoi(rest)}};
  }
  std::vector<Place> places{{name, origin.matrix}};
  if (name.ends_with("ffn_gate_up_exps.weight")) {
    for (const Replacement& half : {Replacement{"gate_up", "gate"}, Replacement{"gate_up", "up"}})
      places.push_back({replace_parts(name, {&half, 1}), origin.matrix});
  }
  return places;
}

}  // namespace

bool is_stacked(const MatrixOrigin& origin) {
  const std::string name = places_of(origin).front().name;
  return name.ends_with("_exps.weight") || name.ends_with("attn_k_b.weight") || name.ends_with("attn_v_b.weight");
}

void add_importances(const PackedMatrix& weights, std::span<const float> input, ImportanceMatrix& importance) {
  const std::size_t columns = weights.inputs;
  const std::size_t rows = input.size() / columns;
  std::vector<float> squares(columns);
  for (std::size_t first = 0; first < input.size(); first += columns) {
    for (std::size_t column = 0; column < columns; ++column)
      squares[column] += input[first + column] * input[first + column];
  }
  require(std::ranges::all_of(squares, [](float square) { return square < 1e30F; }),
          "the input of {} is not finite on the calibration data", excerpt(weights.origins.front().name));

  for (const MatrixOrigin& origin : weights.origins) {
    for (const auto& [name, matrix] : places_of(origin)) {
      ImportanceMatrix::Entry& entry = importance.entries[name];
      entry.counts.resize(std::max<std::size_t>(entry.counts.size(), matrix + 1));
      entry.sums.resize(entry.counts.size() * columns);
      entry.counts[matrix] += static_cast<float>(rows);
      for (std::size_t column = 0; column < columns; ++column) entry.sums[matrix * columns + column] += squares[column];
    }
  }
}

// An entry of the older format has one count for all its experts.
void merge_importances(const ImportanceMatrix& more, ImportanceMatrix& sum) {
  for (const auto& [name, entry] : more.entries) {
    const auto [place, is_new] = sum.entries.try_emplace(name, entry);
    if (is_new) continue;
    auto& [sums, counts] = place->second;
    require(sums.size() == entry.sums.size(), "one importance matrix has {} values for {}, and another has {}",
            sums.size(), excerpt(name), entry.sums.size());
    std::ranges::transform(sums, entry.sums, sums.begin(), std::plus());
    counts.resize(std::max(counts.size(), entry.counts.size()), counts.front());
    for (std::size_t i = 0; i < counts.size(); ++i) counts[i] += entry.counts[i % entry.counts.size()];
  }
  sum.datasets.insert(sum.datasets.end(), more.datasets.begin(), more.datasets.end());
  sum.chunk_count = static_cast<int>(std::min<std::int64_t>(std::int64_t{sum.chunk_count} + more.chunk_count, INT_MAX));
  sum.chunk_size = std::max(sum.chunk_size, more.chunk_size);
}

ImportanceMatrix measure_importances(Ops& ops, Workload& workload, const SourceModel& model, int samples,
                                     const Progress& progress) {
  samples = std::min(samples, workload.samples());
  ImportanceMatrix importance{.chunk_count = samples, .chunk_size = workload.sample_tokens()};
  const InputWatch watch(ops, workload, model, [&](const PackedMatrix& weights, std::span<const float> rows) {
    add_importances(weights, rows, importance);
  });
  for (std::int64_t i = 0; i < samples; ++i) {
    if (progress) progress(static_cast<double>(i) / samples);
    const auto sample = static_cast<int>(i * workload.samples() / samples);
    for (int stage = 0; stage < workload.stages(); ++stage) workload.run(sample, stage);
  }
  return importance;
}

}  // namespace myna
