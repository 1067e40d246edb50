#include "ops/cuda/spectra.h"

#include <cmath>
#include <numbers>

#include "ops/cuda/kernels/each.cuh"
#include "ops/cuda/kernels/reduce.cuh"

namespace myna::cuda {
namespace {

// Both kernels have this many blocks, whose warps take the rows in turn.
constexpr int kBlocks = 128;
constexpr int kBlockThreads = 256;
constexpr int kBlockWarps = kBlockThreads / kLanes;

template <class Visit>
__device__ void for_own_cells(Tensor x, const Visit& visit) {
  for (int row = block_x() * kBlockWarps + warp_index(); row < x.rows; row += kBlocks * kBlockWarps) {
    for (int column = lane_index(); column < x.columns; column += kLanes) visit(row, column);
  }
}

struct FindLargestPowers {
  static constexpr int kThreads = kBlockThreads;
  using Shared = BlockReducer<kThreads>;

  __device__ void operator()(Shared& block) const {
    float largest = 0;
    for_own_cells(power, [&](int row, int column) { largest = std::max(largest, power.row(row)[column]); });
    largest = block.reduce<Largest>(largest);
    if (thread_index() == 0) of_blocks[block_x()] = largest;
  }

  Tensor power;
  float* of_blocks;
};

struct TakeLogarithms {
  static constexpr int kThreads = kBlockThreads;

  __device__ void operator()() const {
    float largest = 0;
    for (int block = lane_index(); block < kBlocks; block += kLanes) largest = std::max(largest, of_blocks[block]);
    const float floor = std::max(scale.least, reduce_lanes<Largest>(largest) * scale.least_share);
    for_own_cells(out, [&](int row, int column) {
      const float value = row < power.rows ? power.row(row)[column] : 0;
      out.row(row)[column] = std::log(std::max(floor, value)) * scale.slope + scale.offset;
    });
  }

  Tensor power;
  const float* of_blocks;
  LogScale scale;
  Tensor out;
};

}  // namespace

void polar(Queue& queue, Tensor complex, Tensor out) {
  const int count = complex.columns / 2;
  for_each(queue, out.rows, count, [=] __device__(int row, int i) {
    constexpr float kPi = std::numbers::pi_v<float>;
    const float real = complex.row(row)[i], imaginary = complex.row(row)[count + i];
    const float phase = real == 0 && imaginary == 0 ? 0 : std::atan2(imaginary, real);
    out.row(row)[i] = std::sqrt(real * real + imaginary * imaginary);
    out.row(row)[count + i] = phase < kPhaseMargin - kPi ? phase + 2 * kPi : phase;
  });
}

void predicted_spectrum(Queue& queue, Tensor x, Tensor out) {
  const int count = x.columns / 2;
  for_each(queue, out.rows, count, [=] __device__(int row, int i) {
    const float magnitude = std::exp(x.row(row)[i]), phase = std::sin(x.row(row)[count + i]);
    out.row(row)[i] = magnitude * std::cos(phase);
    out.row(row)[count + i] = magnitude * std::sin(phase);
  });
}

void log_power(Queue& queue, Tensor power, const LogScale& scale, Tensor out) {
  Scratch scratch(queue);
  auto* of_blocks = scratch.take<float>(kBlocks);
  launch(queue, {kBlocks}, FindLargestPowers{power, of_blocks});
  launch(queue, {kBlocks}, TakeLogarithms{power, of_blocks, scale, out});
}

}  // namespace myna::cuda
