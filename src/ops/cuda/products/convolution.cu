#include "ops/cuda/products/operands.cuh"
#include "ops/cuda/products/tiles.cuh"

// Convolutions as implicit products: a block unfolds and activates a piece of the input in shared memory at a time.
namespace myna::cuda {
namespace {

constexpr int kBlockRows = 64;

struct Convolution {
  __device__ void place_rows(UnfoldedRow (&rows)[kBlockRows]) const {
    if (thread_index() < kBlockRows)
      rows[thread_index()] = unfolded_row(input, block_x() * kBlockRows + thread_index());
  }

  UnfoldedInput input;
  Band band;
  Destination to;
};

// On tensor cores. Each warp takes two strips of outputs, for all the block's rows.
struct ConvolveHalves : Convolution {
  static constexpr int kWarps = 4;
  static constexpr int kThreads = kWarps * kLanes;
  static constexpr int kStrips = 2;
  static constexpr int kFragments = kBlockRows / 8;

  struct Shared {
    alignas(16) Halves x[kBlockRows][kTileInputs / 2 + 4];  // The 4 spreads the rows over the banks.
    float sums[kWarps][kBlockRows][kTileOutputs];
    UnfoldedRow rows[kBlockRows];
  };

  __device__ void unfold(int tile, Shared& shared) const {
    constexpr int kAtOnce = 4;
    const UnfoldedColumn first = unfolded_column(input, tile * kTileInputs + 2 * lane_index());
    const UnfoldedColumn second = unfolded_column(input, tile * kTileInputs + 2 * lane_index() + 1);
    for (int top = warp_index() * kAtOnce; top < kBlockRows; top += kWarps * kAtOnce) {
      std::array<float2, kAtOnce> raw;
#pragma unroll
      for (int i = 0; i < kAtOnce; ++i)
        raw[i] = {raw_value(input, shared.rows[top + i], first), raw_value(input, shared.rows[top + i], second)};
#pragma unroll
      for (int i = 0; i < kAtOnce; ++i) {
        shared.x[top + i][lane_index()] =
            narrow_saturating(activated(input, first, raw[i].x), activated(input, second, raw[i].y));
      }
    }
  }

  // Through shared memory, so that neighbouring lanes write neighbouring outputs.
  __device__ void store(const std::array<FragmentC, kFragments>& sums, int strip, float (*turned)[kTileOutputs]) const {
#pragma unroll
    for (int j = 0; j < kFragments; ++j) {
#pragma unroll
      for (int i = 0; i < 4; ++i) turned[8 * j + 2 * index_in_quad() + i % 2][quad_index() + 8 * (i / 2)] = sums[j][i];
    }
    sync_warp();
    const int output = lane_index() % kTileOutputs;
    for (int row = lane_index() / kTileOutputs; row < kBlockRows; row += kLanes / kTileOutputs)
      store_sum(to, band, block_x() * kBlockRows + row, strip * kTileOutputs + output, turned[row][output]);
    sync_warp();
  }

  __device__ void operator()(Shared& shared) const {
    place_rows(shared.rows);
    const int first_strip = (block_y() * kWarps + warp_index()) * kStrips;
    std::array<std::array<FragmentC, kFragments>, kStrips> sums{};
    for (int tile = 0; tile < band.tiles_deep(); ++tile) {
      std::array<Runs, kStrips> weights;
#pragma unroll
      for (int i = 0; i < kStrips; ++i)
        weights[i] = HalfReader::load(band, band.data, std::min(first_strip + i, band.tiles_high() - 1), tile);
      sync_block();
      unfold(tile, shared);
      sync_block();
      if (first_strip >= band.tiles_high()) continue;
#pragma unroll
      for (int j = 0; j < kFragments; ++j) {
        const Vector<Halves, 8> x = load_vector<8>(&shared.x[8 * j + quad_index()][8 * index_in_quad()]);
#pragma unroll
        for (int i = 0; i < kStrips; ++i) multiply_tile(weights[i], x, sums[i][j]);
      }
    }
#pragma unroll
    for (int i = 0; i < kStrips; ++i) {
      if (first_strip + i < band.tiles_high()) store(sums[i], first_strip + i, shared.sums[warp_index()]);
    }
  }
};

// In plain float arithmetic. The threads are a square, and each takes every 16th row and every 16th output.
struct ConvolveFloats : Convolution {
  static constexpr int kSide = 16;
  static constexpr int kThreads = kSide * kSide;
  static constexpr int kOwn = kBlockRows / kSide;
  static constexpr int kBlockOutputs = kBlockRows;

  struct Shared {
    float x[kBlockRows][kSide + 1];
    float weights[kBlockOutputs][kSide + 1];
    UnfoldedRow rows[kBlockRows];
  };

  __device__ void operator()(Shared& shared) const {
    place_rows(shared.rows);
    const int across = thread_index() % kSide;
    const int down = thread_index() / kSide;
    const auto* weights = reinterpret_cast<const float*>(band.data);
    std::array<std::array<float, kOwn>, kOwn> sums{};
    for (int first = 0; first < band.inputs; first += kSide) {
      const UnfoldedColumn column = unfolded_column(input, first + across);
      sync_block();
      for (int i = down; i < kBlockRows; i += kSide) {
        const std::int64_t output = std::min(block_y() * kBlockOutputs + i, band.outputs - 1);
        shared.weights[i][across] = weights[output * band.padded_inputs() + first + across];
        shared.x[i][across] = activated(input, column, raw_value(input, shared.rows[i], column));
      }
      sync_block();
#pragma unroll
      for (int k = 0; k < kSide; ++k) {
#pragma unroll
        for (int i = 0; i < kOwn * kOwn; ++i)
          sums[i / kOwn][i % kOwn] +=
              shared.x[down + i / kOwn * kSide][k] * shared.weights[across + i % kOwn * kSide][k];
      }
    }
#pragma unroll
    for (int i = 0; i < kOwn * kOwn; ++i) {
      store_sum(to, band, block_x() * kBlockRows + down + i / kOwn * kSide,
                block_y() * kBlockOutputs + across + i % kOwn * kSide, sums[i / kOwn][i % kOwn]);
    }
  }
};

}  // namespace

void convolve_halves(Queue& queue, const UnfoldedInput& input, const Band& band, const Destination& to) {
  Scratch scratch(queue);
  Band halves = band;
  halves.data = reinterpret_cast<const std::byte*>(half_rows(queue, scratch, band, 0, band.tiles_high()).data);
  halves.storage = Storage::halves;
  launch(queue,
         {divide_up(input.rows, kBlockRows),
          divide_up(band.tiles_high(), ConvolveHalves::kWarps * ConvolveHalves::kStrips)},
         ConvolveHalves{{input, halves, to}});
}

void convolve_floats(Queue& queue, const UnfoldedInput& input, const Band& band, const Destination& to) {
  launch(queue, {divide_up(input.rows, kBlockRows), divide_up(band.outputs, ConvolveFloats::kBlockOutputs)},
         ConvolveFloats{{input, band, to}});
}

}  // namespace myna::cuda
