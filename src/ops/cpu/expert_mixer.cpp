#include "ops/cpu/expert_mixer.h"

#include <algorithm>
#include <numeric>

#include "core/error.h"
#include "ops/expert_ranking.h"

namespace myna::cpu {

void ExpertMixer::add(Tensor sum, Tensor x, Tensor scores, const Experts& experts) {
  // This bounds the working memory, which holds a row for each active expert of each row.
  constexpr int kMostRows = 1024;
  for (int first = 0; first < x.rows; first += kMostRows) {
    const int rows = std::min(kMostRows, x.rows - first);
    add_rows(sum.slice_rows(first, rows), x.slice_rows(first, rows), scores.slice_rows(first, rows), experts);
  }
}

void ExpertMixer::add_rows(Tensor sum, Tensor x, Tensor scores, const Experts& experts) {
  route(scores, experts);
  sort_by_expert(experts);

  const int hidden_width = experts.all.front().up.weights->outputs;
  const int slots = first_slots_.back();
  const int stride = round_up(hidden_width + sum.columns, static_cast<int>(kCacheLine / sizeof(float)));
  processor_.hidden.reserve(1, sizeof(float) * slots * stride);
  const Tensor all{processor_.hidden.at<float>(0), slots, stride, stride};
  const Tensor outputs = all.slice_columns(hidden_width, sum.columns);
  multiply(x, experts, all.slice_columns(0, hidden_width), outputs);

  // A row's experts are added in the order of their ranks, whatever the batch.
  processor_.for_each_row(sum.rows, sum.columns * experts.routing.active, [&](int row, int /*thread*/) {
    for (int i = row * experts.routing.active; i < (row + 1) * experts.routing.active; ++i)
      processor_.rows.add_scaled(sum.row(row), outputs.row(slots_[i]), shares_[i], sum.columns);
  });
}

void ExpertMixer::route(Tensor scores, const Experts& experts) {
  constexpr int kCostOfRanking = 16;  // For each expert, in values touched.
  chosen_.resize(static_cast<std::size_t>(scores.rows) * experts.routing.active);
  shares_.resize(chosen_.size());
  processor_.floats.reserve(processor_.threads.size(), scores.columns * sizeof(RankedExpert));
  processor_.for_each_row(scores.rows, kCostOfRanking * scores.columns, [&](int row, int thread) {
    const std::span ranking(processor_.floats.at<RankedExpert>(thread), scores.columns);
    route_row(scores.row(row), experts.routing, ranking);
    for (int rank = 0; rank < experts.routing.active; ++rank) {
      chosen_[row * experts.routing.active + rank] = ranking[rank].expert;
      shares_[row * experts.routing.active + rank] = ranking[rank].weight;
    }
  });
}

// A counting sort. Each expert's slots are filled from its last, so that `first_slots_` ends up at its first.
void ExpertMixer::sort_by_expert(const Experts& experts) {
  first_slots_.assign(experts.all.size() + 1, 0);
  for (const int expert : chosen_) ++first_slots_[expert];
  std::partial_sum(first_slots_.begin(), first_slots_.end(), first_slots_.begin());
  slots_.resize(chosen_.size());
  slot_rows_.resize(chosen_.size());
  for (auto i = static_cast<int>(chosen_.size()); i-- > 0;) {
    slots_[i] = --first_slots_[chosen_[i]];
    slot_rows_[slots_[i]] = i / experts.routing.active;
  }
}

void ExpertMixer::multiply(Tensor x, const Experts& experts, Tensor hidden, Tensor outputs) {
  // Runs make(expert, its slots) for all experts that have rows.
  const auto run = [&](const auto& make) {
    products_.clear();
    for (std::size_t i = 0; i < experts.all.size(); ++i) {
      const RowRange slots{first_slots_[i], first_slots_[i + 1] - first_slots_[i]};
      if (slots.rows > 0) products_.push_back(make(experts.all[i], slots));
    }
    multiplier_.run_together(products_);
  };
  const auto hidden_of = [&](RowRange slots) { return hidden.slice_rows(slots.first_row, slots.rows); };

  run([&](const GatedLayers& expert, RowRange slots) {
    require(can_gate(expert.gate, expert.up) && expert.up.weights->outputs == hidden.columns,
            "add_experts: each expert's gate and up matrices must have one type each, and {} outputs", hidden.columns);
    return Product{.input = x,
                   .input_rows = &slot_rows_[slots.first_row],
                   .layer = PanelLayer(expert.gate),
                   .up = PanelLayer(expert.up),
                   .epilogue = {expert.activation},
                   .out = hidden_of(slots)};
  });
  run([&](const GatedLayers& expert, RowRange slots) {
    return Product{.input = hidden_of(slots),
                   .layer = PanelLayer(expert.down),
                   .out = outputs.slice_rows(slots.first_row, slots.rows)};
  });
}

}  // namespace myna::cpu
