#include "ops/cuda/products/experts.h"

#include <cmath>

#include "ops/cuda/kernels/activations.cuh"
#include "ops/cuda/kernels/each.cuh"
#include "ops/cuda/kernels/reduce.cuh"

namespace myna::cuda {
namespace {

// One of a row's active experts.
struct Choice {
  float share;
  int place;  // Its row in the experts' products, which are ordered by expert.
};

// A warp chooses a row's experts, best first. The last block to finish then sorts all the choices by expert, and cuts
// each expert's into groups. Their order within an expert is of no consequence.
struct RouteRows {
  static constexpr int kWarps = 8;
  static constexpr int kThreads = kWarps * kLanes;

  // In the tail, each warp has a weight for each expert and a merit for each group. The sort's counters replace them.
  static constexpr bool kHasSharedTail = true;
  struct Shared {
    int used_places, used_groups;
  };

  constexpr int warp_floats() const { return scores.columns + expert_groups; }

  __device__ static float rankable(float logit) { return std::fmax(logit, -1e30F); }  // NaN comes last.

  __device__ static Rank best_below(const float* weights, int count, Rank bound) {
    Rank best = 0;
    for (int i = lane_index(); i < count; i += kLanes) {
      const Rank rank = rank_of(weights[i], i);
      if (rank < bound) best = std::max(best, rank);
    }
    return reduce_lanes<Largest>(best);
  }

  // What the experts are ranked by, as in rank_experts.
  __device__ void weigh(const float* logits, float* weights) const {
    const bool by_sigmoid = !is_softmax && (bias != nullptr || expert_groups > 1);
#pragma unroll 4
    for (int expert = lane_index(); expert < scores.columns; expert += kLanes) {
      const float logit = rankable(logits[expert]);
      weights[expert] = by_sigmoid ? rankable(sigmoid(logit) + (bias == nullptr ? 0 : bias[expert])) : logit;
    }
  }

  // Puts the experts of all but the best groups last.
  __device__ void pass_over_groups(float* weights, float* merits) const {
    const int size = scores.columns / expert_groups;
    sync_warp();
    for (int group = lane_index(); group < expert_groups; group += kLanes) {
      float best = -kInfinity, second = -kInfinity;
      for (int i = 0; i < size; ++i) {
        second = std::fmax(second, std::fmin(best, weights[group * size + i]));
        best = std::fmax(best, weights[group * size + i]);
      }
      merits[group] = is_softmax ? best : best + second;
    }
    sync_warp();
    Rank least = ~Rank{0};
    for (int i = 0; i < active_groups; ++i) least = best_below(merits, expert_groups, least);
    for (int expert = lane_index(); expert < scores.columns; expert += kLanes) {
      if (rank_of(merits[expert / size], expert / size) < least) weights[expert] = -kInfinity;
    }
  }

  __device__ void choose(int row, float* weights) const {
    const float* logits = scores.row(row);
    weigh(logits, weights);
    if (expert_groups > 1) pass_over_groups(weights, weights + scores.columns);
    Rank rank = ~Rank{0};
    float largest = 0;
    for (int i = 0; i < active; ++i) {
      rank = best_below(weights, scores.columns, rank);
      if (i == 0) largest = rankable(logits[index_of(rank)]);
      if (lane_index() == i % kLanes) chosen[row * active + i] = index_of(rank);
    }

    const auto score = [&](int expert) {
      return is_softmax ? std::exp(rankable(logits[expert]) - largest) : sigmoid(rankable(logits[expert]));
    };
    float total = 0;
    for (int expert = lane_index(); expert < scores.columns; expert += kLanes) {
      if (!renormalize || rank_of(weights[expert], expert) >= rank) total += score(expert);
    }
    total = renormalize || is_softmax ? reduce_lanes<Sum>(total) + 1e-20F : 1;  // Every sigmoid may be 0.
    for (int i = row * active + lane_index(); i < (row + 1) * active; i += kLanes)
      choices[i].share = score(chosen[i]) / total * (scales == nullptr ? 1 : scales[chosen[i]]);
  }

  __device__ void sort(Shared& shared) const {
    int* counters = reinterpret_cast<int*>(&shared + 1);
    const int count = scores.rows * active;
    sync_block();
    if (thread_index() == 0) shared = {};
    for (int expert = thread_index(); expert < scores.columns; expert += kThreads) counters[expert] = 0;
    sync_block();
    for (int i = thread_index(); i < count; i += kThreads) count_up(&counters[load_published(&chosen[i])]);
    sync_block();
    for (int expert = thread_index(); expert < scores.columns; expert += kThreads) {
      const int rows = counters[expert];
      if (rows == 0) continue;
      const int first = counters[expert] = count_up(&shared.used_places, rows);
      int group = count_up(&shared.used_groups, divide_up(rows, rows_per_group));
      for (int done = 0; done < rows; done += rows_per_group)
        groups[group++] = {expert, first + done, std::min(rows_per_group, rows - done)};
    }
    sync_block();
    for (int i = shared.used_groups + thread_index(); i < groups.size; i += kThreads) groups[i] = {};
    for (int i = thread_index(); i < count; i += kThreads) {
      const int place = choices[i].place = count_up(&counters[load_published(&chosen[i])]);
      sources[place] = i / active;
    }
  }

  __device__ void operator()(Shared& shared) const {
    const int row = block_x() * kWarps + warp_index();
    if (row < scores.rows) choose(row, reinterpret_cast<float*>(&shared + 1) + warp_index() * warp_floats());
    if (grid_size().x == 1 || arrives_last(arrivals, grid_size().x)) sort(shared);
  }

  Tensor scores;
  int active, expert_groups, active_groups;  // As in Routing.
  bool is_softmax, renormalize;
  const float *bias, *scales;
  int rows_per_group;
  int* chosen;      // [row][active]
  Choice* choices;  // The same.
  int* sources;
  Table<ExpertGroup> groups;
  int* arrivals;
};

void add_shares(Queue& queue, Tensor sum, Tensor outputs, const Choice* choices, int active) {
  for_each(queue, sum.rows, sum.columns, [=] __device__(int row, int i) {
    float total = sum.row(row)[i];
#pragma unroll 8
    for (int rank = 0; rank < active; ++rank) {
      const Choice choice = choices[row * active + rank];
      total = std::fma(choice.share, outputs.row(choice.place)[i], total);
    }
    sum.row(row)[i] = total;
  });
}

}  // namespace

void add_experts(Queue& queue, Tensor sum, Tensor x, Tensor scores, const Experts& experts, const ExpertLayer& layer) {
  if (x.rows == 0) return;
  Scratch scratch(queue);
  const Routing& routing = experts.routing;
  const int count = x.rows * routing.active;
  // While few rows meet at one expert, each reads the weights for itself. Some experts get far more than their part.
  const bool lone = x.rows == 1 || 4 * count <= scores.columns;
  const int rows_per_group = lone ? 1 : group_rows(queue.card(), divide_up(3 * count, 2 * scores.columns));
  const int most_groups = std::min(count, count / rows_per_group + scores.columns);
  const RouteRows route{.scores = scores,
                        .active = routing.active,
                        .expert_groups = routing.groups,
                        .active_groups = routing.active_groups,
                        .is_softmax = routing.scoring == Routing::Scoring::softmax,
                        .renormalize = routing.renormalize,
                        .bias = routing.bias.data,
                        .scales = routing.scales.data,
                        .rows_per_group = rows_per_group,
                        .chosen = scratch.take<int>(count),
                        .choices = scratch.take<Choice>(count),
                        .sources = scratch.take<int>(count),
                        .groups = {scratch.take<ExpertGroup>(most_groups), most_groups},
                        .arrivals = queue.arrivals()};
  const int tail_bytes = RouteRows::kWarps * route.warp_floats() * static_cast<int>(sizeof(float));
  launch(queue, {divide_up(x.rows, RouteRows::kWarps)}, route, tail_bytes);

  const auto multiply = [&](Tensor input, const ExpertProduct& product, const Epilogue& epilogue,
                            const BandWeights* up) {
    const Tensor out = scratch.tensor(count, product.band.outputs);
    const int* sources = input.data == x.data ? route.sources : nullptr;
    multiply_few_rows(queue, input, {&product.band, 1}, {.out = out, .epilogue = epilogue},
                      {.routing = {{route.groups.data, most_groups}, rows_per_group, product.experts, up, sources}});
    return out;
  };
  const Activation activation = experts.all.front().activation;
  const bool fused = layer.gate.band.storage != Storage::floats && layer.gate.band.is_like(layer.up.band);
  const Tensor hidden = fused ? multiply(x, layer.gate, {activation}, layer.up.experts)
                              : multiply(x, layer.gate, {activation, multiply(x, layer.up, {}, nullptr)}, nullptr);
  add_shares(queue, sum, multiply(hidden, layer.down, {}, nullptr), route.choices, routing.active);
}

// The product has each head's rows together, which for one token is their order anyway.
void linear_by_heads(Queue& queue, Tensor x, const HeadLayers& heads, Tensor out) {
  const auto multiply = [&](Tensor to, Table<const ExpertGroup> groups, int rows_per_group, const int* sources) {
    multiply_few_rows(queue, x, {&heads.product.band, 1}, {.out = to},
                      {.routing = {groups, rows_per_group, heads.product.experts, nullptr, sources}});
  };
  const int count = heads.of_one_token.size;
  const int tokens = x.rows / count;
  if (tokens <= 1) return multiply(out, heads.of_one_token, 1, nullptr);

  Scratch scratch(queue);
  const int rows_per_group = group_rows(queue.card(), tokens);
  const int groups_per_head = divide_up(tokens, rows_per_group);
  auto* groups = scratch.take<ExpertGroup>(count * groups_per_head);
  auto* sources = scratch.take<int>(x.rows);
  for_each(queue, count, tokens, [=] __device__(int head, int token) {
    const int place = head * tokens + token;
    sources[place] = token * count + head;
    if (token % rows_per_group == 0)
      groups[head * groups_per_head + token / rows_per_group] = {head, place, std::min(rows_per_group, tokens - token)};
  });
  const Tensor by_head = scratch.tensor(out.rows, out.columns);
  multiply(by_head, {groups, count * groups_per_head}, rows_per_group, sources);
  fill(queue, out, [=] __device__(int row, int i) { return by_head.row(row % count * tokens + row / count)[i]; });
}

}  // namespace myna::cuda
