#include "ops/cuda/recurrence.h"

#include "ops/cuda/kernels/activations.cuh"
#include "ops/cuda/kernels/each.cuh"
#include "ops/cuda/kernels/reduce.cuh"

namespace myna::cuda {
namespace {

// Updates one cell from its input, forget, cell and output gates, and returns its hidden value.
template <class Gate>
__device__ float lstm_unit(const Gate& gate, float& cell) {
  cell = sigmoid(gate(1)) * cell + sigmoid(gate(0)) * std::tanh(gate(2));
  return sigmoid(gate(3)) * std::tanh(cell);
}

// A sequence's rows, with those of its state before them.
struct RowsWithHistory {
  __device__ float at(const RecurrentSequence& sequence, int row, int channel) const {
    return row < history ? sequence.state[offset + row * x.columns + channel]
                         : x.row(sequence.first_row + row - history)[channel];
  }

  Tensor x;
  int history, offset;
};

// A warp keeps one column of a head's state in its registers while the sequence's rows pass.
struct Delta {
  static constexpr int kWarps = 8;
  static constexpr int kThreads = kWarps * kLanes;
  using Column = std::array<float, kLargestDeltaKey / kLanes>;

  __device__ Column load(const float* values, int stride) const {
    Column column;
#pragma unroll
    for (int i = 0; i < static_cast<int>(column.size()); ++i) {
      const int index = i * kLanes + lane_index();
      column[i] = index < key_size ? values[index * stride] : 0;
    }
    return column;
  }

  __device__ static float dot(const Column& a, const Column& b) {
    float sum = 0;
#pragma unroll
    for (int i = 0; i < static_cast<int>(a.size()); ++i) sum += a[i] * b[i];
    return reduce_lanes<Sum>(sum);
  }

  __device__ void operator()() const {
    const int channel = block_x() * kWarps + warp_index();
    if (channel >= value_size) return;
    const int head = block_y();
    const int key_head = tiled_heads ? head % key_heads : head / (value_heads / key_heads);
    const RecurrentSequence sequence = batch.sequences[block_z()];
    float* stored = sequence.state + batch.offset + head * key_size * value_size + channel;
    Column state = load(stored, value_size);
    for (int row = sequence.first_row; row < sequence.first_row + sequence.rows; ++row) {
      const Column query = load(qkv.row(row) + key_head * key_size, 1);
      const Column key = load(qkv.row(row) + (key_heads + key_head) * key_size, 1);
      const float value = qkv.row(row)[2 * key_heads * key_size + head * value_size + channel];
      const float pace = gates.row(row)[value_heads + head] + decay_bias[head];
      const float decay = std::exp(decay_rate[head] * (std::max(pace, 0.0F) + std::log1p(std::exp(-std::abs(pace)))));
      const float key_factor = 1 / std::sqrt(dot(key, key) + 1e-6F);
      const float written = key_factor * sigmoid(gates.row(row)[head]) * (value - decay * key_factor * dot(state, key));
#pragma unroll
      for (int i = 0; i < static_cast<int>(state.size()); ++i) state[i] = decay * state[i] + written * key[i];
      const float read = dot(state, query) / std::sqrt((dot(query, query) + 1e-6F) * static_cast<float>(key_size));
      if (lane_index() == 0) out.row(row)[head * value_size + channel] = read;
    }
#pragma unroll
    for (int i = 0; i < static_cast<int>(state.size()); ++i) {
      const int index = i * kLanes + lane_index();
      if (index < key_size) stored[index * value_size] = state[i];
    }
  }

  Tensor qkv, gates, out;
  RecurrentBatch batch;
  const float* decay_rate;
  const float* decay_bias;
  int key_heads, value_heads, key_size, value_size;
  bool tiled_heads;
};

// One block takes all the steps, since a launch would cost more than a step does. A team of lanes takes an output.
struct Lstm {
  static constexpr int kThreads = 512;
  static constexpr int kTeam = 8;

  struct Shared {
    alignas(16) float hidden[kWidestLstm];
    float sums[4 * kWidestLstm];
  };

  __device__ void multiply(Shared& shared) const {
#pragma unroll 4
    for (int output = thread_index() / kTeam; output < gates.columns; output += kThreads / kTeam) {
      float sum = 0;
      for (int first = thread_index() % kTeam * 4; first < padded_width; first += kTeam * 4) {
        const auto own = load_vector<4>(weights + output * padded_width + first);
        const auto hidden = load_vector<4>(shared.hidden + first);
        sum += own[0] * hidden[0] + own[1] * hidden[1] + own[2] * hidden[2] + own[3] * hidden[3];
      }
      sum = reduce_lanes<Sum, kTeam>(sum);  // A warp has 4 teams, and the outputs are a multiple of 4.
      if (thread_index() % kTeam == 0) shared.sums[output] = sum;
    }
  }

  __device__ void operator()(Shared& shared) const {
    const int width = state.columns;
    for (int i = thread_index(); i < padded_width; i += kThreads) shared.hidden[i] = i < width ? state.row(0)[i] : 0;
    for (int row = 0; row < gates.rows; ++row) {
      sync_block();
      multiply(shared);
      sync_block();
      for (int i = thread_index(); i < width; i += kThreads) {
        const auto gate = [&](int index) { return gates.row(row)[index * width + i] + shared.sums[index * width + i]; };
        const float hidden = lstm_unit(gate, state.row(1)[i]);
        state.row(0)[i] = out.row(row)[i] = shared.hidden[i] = hidden;
      }
    }
  }

  Tensor gates, state, out;
  const float* weights;
  int padded_width;
};

}  // namespace

void causal_conv(Queue& queue, Tensor x, Tensor filter, const RecurrentBatch& batch, Tensor out) {
  const RowsWithHistory input{x, filter.rows - 1, batch.offset};
  const Table<const RecurrentSequence> sequences = batch.sequences;
  fill(queue, out, [=] __device__(int row, int channel) {
    const RecurrentSequence sequence = sequence_of(sequences, row);
    float sum = 0;
    for (int tap = 0; tap < filter.rows; ++tap)
      sum += input.at(sequence, row - sequence.first_row + tap, channel) * filter.row(tap)[channel];
    return activated(Activation::silu, sum);
  });
  for_each(queue, sequences.size, x.columns, [=] __device__(int index, int channel) {
    const RecurrentSequence sequence = sequences[index];
    for (int row = 0; row < input.history; ++row)
      sequence.state[input.offset + row * input.x.columns + channel] = input.at(sequence, sequence.rows + row, channel);
  });
}

void delta_rule(Queue& queue, Tensor qkv, Tensor gates, const DeltaRule& rule, const RecurrentBatch& batch,
                Tensor out) {
  launch(queue, {divide_up(rule.value_size, Delta::kWarps), rule.value_heads, batch.sequences.size},
         Delta{qkv, gates, out, batch, rule.decay_rate.data, rule.decay_bias.data, rule.key_heads, rule.value_heads,
               rule.key_size, rule.value_size, rule.tiled_heads});
}

void lstm(Queue& queue, Tensor gates, const Band& recurrent, Tensor state, Tensor out) {
  launch(queue, {}, Lstm{gates, state, out, reinterpret_cast<const float*>(recurrent.data), recurrent.padded_inputs()});
}

void lstm_step(Queue& queue, Tensor gates, Tensor cells, Tensor out) {
  for_each(queue, out.rows, out.columns, [=] __device__(int row, int i) {
    const auto gate = [&](int index) { return gates.row(row)[index * out.columns + i]; };
    out.row(row)[i] = lstm_unit(gate, cells.row(row)[i]);
  });
}

}  // namespace myna::cuda
