#include "ops/cuda/products/experts.h"

#include <cmath>

#include "ops/cuda/kernels/each.cuh"
#include "ops/cuda/kernels/reduce.cuh"

namespace myna::cuda {
namespace {

struct Choice {
  int expert;
  float share;
};

// A warp a row. It fills the row's slots, best expert first.
struct ChooseExperts {
  static constexpr int kThreads = kLanes;

  __device__ float score(int expert) const { return std::fmax(scores.row(block_x())[expert], -1e30F); }  // Also of NaN.

  __device__ Rank best_below(Rank bound) const {
    Rank best = 0;
    for (int expert = lane_index(); expert < scores.columns; expert += kLanes) {
      const Rank rank = rank_of(score(expert), expert);
      if (rank < bound) best = std::max(best, rank);
    }
    return reduce_lanes<Largest>(best);
  }

  __device__ void operator()() const {
    Choice* own = choices + block_x() * active;
    Rank rank = ~Rank{0};
    float largest = 0;
    for (int place = 0; place < active; ++place) {
      rank = best_below(rank);
      if (place == 0) largest = score(index_of(rank));
      if (lane_index() == 0) own[place].expert = index_of(rank);
    }
    float total = 0;
    for (int expert = lane_index(); expert < scores.columns; expert += kLanes) {
      if (!renormalize || rank_of(score(expert), expert) >= rank) total += std::exp(score(expert) - largest);
    }
    total = reduce_lanes<Sum>(total);
    if (lane_index() != 0) return;
    for (int place = 0; place < active; ++place)
      own[place].share = std::exp(score(own[place].expert) - largest) / total;
  }

  Tensor scores;
  Choice* choices;
  int active;
  bool renormalize;
};

// One block, in which a thread gathers an expert's slots into groups. Their order is of no consequence.
struct GroupSlots {
  static constexpr int kThreads = 256;

  struct Shared {
    int used;
  };

  __device__ void operator()(Shared& shared) const {
    if (thread_index() == 0) shared.used = 0;
    for (int i = thread_index(); i < groups.size; i += kThreads) groups[i].expert = groups[i].rows = 0;
    sync_block();
    for (int expert = thread_index(); expert < experts; expert += kThreads) {
      ExpertGroup* group = nullptr;
      int rows = rows_per_group;
      for (int slot = 0; slot < choices.size; ++slot) {
        if (choices[slot].expert != expert) continue;
        if (rows == rows_per_group) {
          group = &groups[count_up(&shared.used)];
          group->expert = expert;
          rows = 0;
        }
        group->slots[rows] = slot;
        group->rows = ++rows;
      }
    }
  }

  Table<const Choice> choices;
  Table<ExpertGroup> groups;
  int experts, rows_per_group;
};

void add_shares(Queue& queue, Tensor sum, Tensor outputs, const Choice* choices, int active) {
  fill(queue, sum, [=] __device__(int row, int i) {
    float total = sum.row(row)[i];
    for (int slot = row * active; slot < (row + 1) * active; ++slot)
      total += choices[slot].share * outputs.row(slot)[i];
    return total;
  });
}

}  // namespace

void add_experts(Queue& queue, Tensor sum, Tensor x, Tensor scores, const Experts& experts, const ExpertLayer& layer) {
  if (x.rows == 0) return;
  Scratch scratch(queue);
  const int slots = x.rows * experts.active;
  auto* choices = scratch.take<Choice>(slots);
  launch(queue, {x.rows}, ChooseExperts{scores, choices, experts.active, experts.renormalize});

  const int rows_per_group = group_rows(divide_up(slots, scores.columns));
  const int most_groups = std::min(slots, slots / rows_per_group + scores.columns);
  auto* groups = scratch.take<ExpertGroup>(most_groups);
  launch(queue, {}, GroupSlots{{choices, slots}, {groups, most_groups}, scores.columns, rows_per_group});

  const auto multiply = [&](Tensor input, const ExpertProduct& product, const Epilogue& epilogue) {
    const Tensor out = scratch.tensor(slots, product.band.outputs);
    multiply_few_rows(queue, input, product.band, {.out = out, .epilogue = epilogue},
                      {{groups, most_groups}, product.experts, rows_per_group, slots / input.rows});
    return out;
  };
  const Tensor hidden = multiply(x, layer.gate, {experts.all.front().activation, multiply(x, layer.up, {})});
  add_shares(queue, sum, multiply(hidden, layer.down, {}), choices, experts.active);
}

}  // namespace myna::cuda
