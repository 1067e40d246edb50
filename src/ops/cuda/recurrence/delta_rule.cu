#include "ops/cuda/kernels/activations.cuh"
#include "ops/cuda/recurrence/matrix_state.cuh"
#include "ops/cuda/recurrence/recurrence.h"

namespace myna::cuda {
namespace {

struct DeltaArguments {
  Tensor qkv, gates, out;
  RecurrentBatch batch;
  const float *decay_rate, *decay_bias;
  int key_heads, value_heads, key_size, value_size;
  bool tiled_heads;
};

// The grid is [32 columns, value head, sequence]. Keys have up to kSize channels.
template <int kSize>
struct FollowDeltaRule : DeltaArguments {
  static constexpr int kThreads = kTileRows * kLanes;
  using Column = StateColumn<kSize, kThreads / kLanes>;
  using Share = HeadShare<kSize>;

  struct Prepared {
    alignas(16) float query[kSize];
    alignas(16) float key[kSize];
    float values[kLanes];
    float strength, decay;
  };

  struct Shared {
    Prepared rows[kTileRows];
    float found[kTileRows][kLanes];
  };

  // A lane's part of a row, on its way from memory.
  struct Row {
    Share query, key;
    float value = 0, strength = 0, pace = 0;
  };

  __device__ static int head() { return block_y(); }
  __device__ static int lane_column() { return block_x() * kLanes + lane_index(); }

  __device__ Row fetch(int row, int end) const {
    if (row >= end) return {};
    const int key_head = tiled_heads ? head() % key_heads : head() / (value_heads / key_heads);
    const float* queries = qkv.row(row);
    const float* values = queries + 2 * key_heads * key_size + head() * value_size;
    return {Share::read(queries + key_head * key_size, key_size),
            Share::read(queries + (key_heads + key_head) * key_size, key_size),
            lane_column() < value_size ? values[lane_column()] : 0, gates.row(row)[head()],
            gates.row(row)[value_heads + head()]};
  }

  __device__ void prepare(const Row& row, float rate, float bias, Prepared& prepared) const {
    const float query_factor = fast_inverse_root((row.query.dot(row.query) + 1e-6F) * static_cast<float>(key_size));
    const float key_factor = fast_inverse_root(row.key.dot(row.key) + 1e-6F);
    Share::of([&](int i) { return row.query[i] * query_factor; }).write(prepared.query);
    Share::of([&](int i) { return row.key[i] * key_factor; }).write(prepared.key);
    prepared.values[lane_index()] = row.value;
    if (lane_index() > 0) return;
    prepared.strength = sigmoid(row.strength);
    prepared.decay = std::exp(rate * softplus(row.pace + bias));
  }

  __device__ static float step(const Prepared& row, Column& column) {
    const float decay = row.decay;
    const float missing = std::fma(-decay, column.dot(row.key), row.values[Column::in_block()]);
    const float written = rounded_product(row.strength, missing);
    column.update([&](Four& state, int i) {
      const Four key = Column::four_of(row.key, i);
#pragma unroll
      for (int j = 0; j < 4; ++j) state[j] = std::fma(written, key[j], rounded_product(decay, state[j]));
    });
    return column.dot(row.query);
  }

  __device__ void operator()(Shared& shared) const {
    const RecurrentSequence sequence = batch.sequences[block_z()];
    const int end = sequence.first_row + sequence.rows;
    Row next = fetch(sequence.first_row + warp_index(), end);
    const float rate = decay_rate[head()], bias = decay_bias[head()];
    Column column(sequence.state + batch.offset + head() * key_size * value_size, key_size, value_size,
                  block_x() * kLanes + Column::in_block());
    for (int first = sequence.first_row; first < end; first += kTileRows) {
      const int own = first + warp_index();
      if (own < end) prepare(next, rate, bias, shared.rows[warp_index()]);
      next = fetch(own + kTileRows, end);
      sync_block();
#pragma unroll 2
      for (int i = 0; i < std::min(int{kTileRows}, end - first); ++i) {
        const float found = step(shared.rows[i], column);
        if (Column::leads_team()) shared.found[i][Column::in_block()] = found;
      }
      sync_block();
      if (own < end && lane_column() < value_size)
        out.row(own)[head() * value_size + lane_column()] = shared.found[warp_index()][lane_index()];
    }
    column.store();
  }
};

}  // namespace

void delta_rule(Queue& queue, Tensor qkv, Tensor gates, const DeltaRule& rule, const RecurrentBatch& batch,
                Tensor out) {
  const DeltaArguments arguments{qkv,
                                 gates,
                                 out,
                                 batch,
                                 rule.decay_rate.data,
                                 rule.decay_bias.data,
                                 rule.key_heads,
                                 rule.value_heads,
                                 rule.key_size,
                                 rule.value_size,
                                 rule.tiled_heads};
  const Grid grid{divide_up(rule.value_size, kLanes), rule.value_heads, batch.sequences.size};
  if (rule.key_size <= 128) return launch(queue, grid, FollowDeltaRule<128>{arguments});
  launch(queue, grid, FollowDeltaRule<DeltaRule::kMaxKeySize>{arguments});
}

}  // namespace myna::cuda
