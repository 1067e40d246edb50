#pragma once

#include "ops/cuda/kernels/activations.cuh"
#include "ops/cuda/kernels/norms.cuh"
#include "ops/cuda/products/few_rows/shares.cuh"
#include "ops/cuda/products/tiles.cuh"

// What the two products on tensor cores have in common.
//
// The order of the sums depends on the matrix alone. Tile i of a strip belongs to slice i % slices, one warp adds up a
// slice from its first tile to its last, and the slices are added as a balanced tree. So a row gets the same bits
// whether the slices lie in one block or in several, and whatever the other rows are.
namespace myna::cuda {

inline constexpr int kMostSlices = 8;

// The sum of part(first) and the kCount - 1 after it.
template <int kCount, class Part>
__device__ Four tree_sum(const Part& part, int first = 0) {
  if constexpr (kCount == 1) {
    return part(first);
  } else {
    const Four a = tree_sum<kCount / 2>(part, first);
    const Four b = tree_sum<kCount / 2>(part, first + kCount / 2);
    return {a[0] + b[0], a[1] + b[1], a[2] + b[2], a[3] + b[3]};
  }
}

// Computes activation(x weights + bias) * (x up + its bias) + residual, for one band.
struct TileProduct {
  struct Biases {
    Four own, up;
  };

  constexpr int matrices() const { return shares.gated() ? 2 : 1; }

  // A warp's copy of a tile. `from` is this lane's first piece. A running pointer takes the fewest registers.
  template <class Reader>
  __device__ void fetch_tile(const std::byte* from, std::byte* copy, bool wanted) const {
#pragma unroll
    for (int first = 0; first < Reader::kMostBytes / kPieceBytes; first += kLanes) {
      const bool present = (first + kLanes) * kPieceBytes <= Reader::kLeastBytes ||
                           (first + lane_index()) * kPieceBytes < Reader::tile_bytes(band);
      start_copy(from, shared_address(copy) + Reader::place_in_copy(first, lane_index()), wanted && present);
      from += Reader::lane_stride(strip_bytes);
    }
  }

  // Four outputs of a row, of which those past the band's end are zeros. So is a row that is null.
  __device__ Four load_outputs(const float* row, int output) const {
    if (row == nullptr) return {};
    if (is_wide(row, output)) return load_vector<4>(row + output);
    Four values;
#pragma unroll
    for (int i = 0; i < 4; ++i) values[i] = output + i < band.outputs ? row[output + i] : 0;
    return values;
  }

  __device__ Biases load_biases(const Share& share, int output) const {
    return {load_outputs(share.weights.bias, output), load_outputs(share.up.bias, output)};
  }

  __device__ Four load_residual(int row, int output) const {
    return load_outputs(residual.empty() ? nullptr : residual.row(row), output);
  }

  // `factor` undoes the row's scale.
  __device__ void finish(int row, int output, Four sums, const Four& up_sums, float factor, const Biases& biases,
                         const Four& old) const {
#pragma unroll
    for (int i = 0; i < 4; ++i) sums[i] = std::fma(sums[i], factor, biases.own[i]);
    activate_quickly(activation, sums);
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      const float gate = shares.gated() ? as_gate(activation, std::fma(up_sums[i], factor, biases.up[i])) : 1;
      sums[i] = std::fma(sums[i], gate, old[i]);
    }

    float* values = out.row(row);
    if (is_wide(values, output)) return store_vector(sums, values + output);
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      if (output + i < band.outputs) values[output + i] = sums[i];
    }
  }

  __device__ bool is_wide(const float* row, int output) const {
    return reinterpret_cast<std::uintptr_t>(row) % sizeof(Four) == 0 && output + 4 <= band.outputs;
  }

  Band band;
  Shares shares;
  Tensor out, residual;  // The band's columns of them.
  Activation activation;
  int slices;
  int tiles = band.tiles_deep();
  unsigned strip_bytes = static_cast<unsigned>(band.strip_bytes());
};

// Rows in the form that narrow_row takes, and their norm.
struct FloatRows {
  Tensor values;
  NormView norm;
};

// What narrow_row makes of them: a row for each of the product's, and the factor for its sums.
struct ScaledRows {
  const Halves* pairs = nullptr;
  const float* factors = nullptr;
};

// For shares of one row. Returns false if the card has too little shared memory.
bool multiply_lone_rows(Queue& queue, const FloatRows& x, const TileProduct& product);

void multiply_several_rows(Queue& queue, const ScaledRows& x, const TileProduct& product);

}  // namespace myna::cuda
