#include <cmath>

#include "ops/cuda/kernels/activations.cuh"
#include "ops/cuda/recurrence/recurrence.h"

namespace myna::cuda {
namespace {

struct ScanArguments {
  Tensor x, steps, b_and_c, out;
  Tensor decay_rate;
  const float *step_bias, *skip;
  RecurrentBatch batch;
  int head_size, state_size;
  int group_channels;
};

// The grid is [32 channels of a group, group, sequence]. A lane has a channel, and each warp keeps kHeld values of its
// state in registers while the sequence passes. The rows come in tiles, of which each warp fetches and finishes its
// part, so the warps meet only twice for each tile.
template <int kHeld>
struct ScanSelectively : ScanArguments {
  static constexpr int kWarps = 8;
  static constexpr int kThreads = kWarps * kLanes;
  static constexpr int kWarpRows = 2;
  static constexpr int kTileRows = kWarps * kWarpRows;
  static constexpr int kSize = kWarps * kHeld;  // The states past the last stay zero.
  static constexpr int kShare = 2 * kSize / kLanes;
  using Held = Vector<float, kHeld>;

  struct Shared {
    alignas(16) float b_and_c[kTileRows][2 * kSize];
    Vector<float, 2> paces_and_inputs[kTileRows][kLanes];  // The decay, or the step if each state has its own rate.
    float sums[kTileRows][kWarps][kLanes];
  };

  // A lane's part of a row, on its way from memory.
  struct Row {
    float x, step;
    std::array<float, kShare> b_and_c;
  };
  using Rows = std::array<Row, kWarpRows>;

  // The lanes past a group's end repeat its last channel, and store nothing.
  __device__ int in_group() const { return block_x() * kLanes + lane_index(); }
  __device__ int channel() const { return block_y() * group_channels + std::min(in_group(), group_channels - 1); }
  __device__ bool decays_by_state() const { return decay_rate.rows > 1; }

  __device__ Rows fetch(int first, int end, int head) const {
    Rows rows{};
#pragma unroll
    for (int i = 0; i < kWarpRows; ++i) {
      const int row = first + i * kWarps + warp_index();
      if (row >= end) continue;
      rows[i].x = x.row(row)[channel()];
      rows[i].step = steps.row(row)[head];
      const float* b = b_and_c.row(row) + block_y() * state_size;
#pragma unroll
      for (int j = 0; j < kShare; ++j) {
        const int index = j * kLanes + lane_index();
        if (index % kSize < state_size) rows[i].b_and_c[j] = b[index / kSize * (b_and_c.columns / 2) + index % kSize];
      }
    }
    return rows;
  }

  __device__ void stage(const Rows& rows, float bias, float rate, Shared& shared) const {
#pragma unroll
    for (int i = 0; i < kWarpRows; ++i) {
      const int row = i * kWarps + warp_index();
      const float step = softplus(rows[i].step + bias);
      const float pace = decays_by_state() ? step : std::exp(step * rate);
      shared.paces_and_inputs[row][lane_index()] = {{pace, step * rows[i].x}};
#pragma unroll
      for (int j = 0; j < kShare; ++j) shared.b_and_c[row][j * kLanes + lane_index()] = rows[i].b_and_c[j];
    }
  }

  template <class Decay>
  __device__ static void scan(int rows, Held& state, Shared& shared, const Decay& decay) {
#pragma unroll 2
    for (int row = 0; row < rows; ++row) {
      const Vector<float, 2> pace_and_input = shared.paces_and_inputs[row][lane_index()];
      const Held b = load_vector<kHeld>(&shared.b_and_c[row][warp_index() * kHeld]);
      const Held c = load_vector<kHeld>(&shared.b_and_c[row][kSize + warp_index() * kHeld]);
      std::array<float, 2> sums{};
#pragma unroll
      for (int i = 0; i < kHeld; ++i) {
        state[i] = std::fma(decay(pace_and_input[0], i), state[i], rounded_product(pace_and_input[1], b[i]));
        sums[i % 2] = std::fma(state[i], c[i], sums[i % 2]);
      }
      shared.sums[row][warp_index()][lane_index()] = sums[0] + sums[1];
    }
  }

  __device__ void finish(const Rows& rows, int first, int end, float skipped, const Shared& shared) const {
#pragma unroll
    for (int i = 0; i < kWarpRows; ++i) {
      const int row = i * kWarps + warp_index();
      if (first + row >= end || in_group() >= group_channels) continue;
      float sum = rounded_product(skipped, rows[i].x);
#pragma unroll
      for (int warp = 0; warp < kWarps; ++warp) sum += shared.sums[row][warp][lane_index()];
      out.row(first + row)[channel()] = sum;
    }
  }

  __device__ void operator()(Shared& shared) const {
    const RecurrentSequence sequence = batch.sequences[block_z()];
    const int end = sequence.first_row + sequence.rows;
    const int head = channel() / head_size;
    const int first_held = warp_index() * kHeld;
    const int held = in_group() < group_channels ? state_size - first_held : 0;
    float* stored = sequence.state + batch.offset + first_held * x.columns + channel();

    Rows next = fetch(sequence.first_row, end, head);
    const float bias = step_bias[head], rate = decay_rate.data[head], skipped = skip[head];
    Held state{}, rates{};
#pragma unroll
    for (int i = 0; i < kHeld; ++i) {
      if (i < held) state[i] = stored[i * x.columns];
      if (i < held && decays_by_state()) rates[i] = decay_rate.row(first_held + i)[head] * kLog2E;
    }

    for (int first = sequence.first_row; first < end; first += kTileRows) {
      const Rows rows = next;
      stage(rows, bias, rate, shared);
      next = fetch(first + kTileRows, end, head);
      sync_block();
      const int count = std::min(int{kTileRows}, end - first);
      if (decays_by_state())
        scan(count, state, shared, [&](float step, int i) { return fast_exp2(step * rates[i]); });
      else
        scan(count, state, shared, [](float decay, int /*i*/) { return decay; });
      sync_block();
      finish(rows, first, end, skipped, shared);
    }
#pragma unroll
    for (int i = 0; i < kHeld; ++i) {
      if (i < held) stored[i * x.columns] = state[i];
    }
  }
};

}  // namespace

void selective_scan(Queue& queue, Tensor x, Tensor steps, Tensor b_and_c, const StateSpace& space,
                    const RecurrentBatch& batch, Tensor out) {
  const ScanArguments arguments{.x = x,
                                .steps = steps,
                                .b_and_c = b_and_c,
                                .out = out,
                                .decay_rate = space.decay_rate,
                                .step_bias = space.step_bias.data,
                                .skip = space.skip.data,
                                .batch = batch,
                                .head_size = space.head_size,
                                .state_size = space.state_size,
                                .group_channels = space.channels() / space.groups};
  const Grid grid{divide_up(arguments.group_channels, kLanes), space.groups, batch.sequences.size};
  if (space.state_size <= ScanSelectively<2>::kSize) return launch(queue, grid, ScanSelectively<2>{arguments});
  if (space.state_size <= ScanSelectively<16>::kSize) return launch(queue, grid, ScanSelectively<16>{arguments});
  static_assert(ScanSelectively<32>::kSize == StateSpace::kMaxStateSize);
  launch(queue, grid, ScanSelectively<32>{arguments});
}

}  // namespace myna::cuda
