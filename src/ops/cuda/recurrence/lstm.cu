#include "ops/cuda/kernels/activations.cuh"
#include "ops/cuda/kernels/each.cuh"
#include "ops/cuda/kernels/reduce.cuh"
#include "ops/cuda/recurrence/recurrence.h"

namespace myna::cuda {
namespace {

// Updates one cell from its input, forget, cell and output gates, and returns its hidden value.
template <class Gate>
__device__ float lstm_unit(const Gate& gate, float& cell) {
  cell = sigmoid(gate(1)) * cell + sigmoid(gate(0)) * std::tanh(gate(2));
  return sigmoid(gate(3)) * std::tanh(cell);
}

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
