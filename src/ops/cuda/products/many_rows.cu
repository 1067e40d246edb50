#include "ops/cuda/products/many_rows.h"

#include "ops/cuda/kernels/activations.cuh"
#include "ops/cuda/kernels/each.cuh"
#include "ops/cuda/products/tiles.cuh"

namespace myna::cuda {
namespace {

// A warp a tile.
template <class Reader>
struct DecodeTiles {
  static constexpr int kWarps = 4;
  static constexpr int kThreads = kWarps * kLanes;

  __device__ void operator()() const {
    const int tile = block_x() * kWarps + warp_index();
    if (tile >= band.tiles_deep()) return;
    const Runs runs = Reader::decode(band, Reader::load(band, band.data, first_strip + block_y(), tile));
    Halves* upper = out + run_position(band.padded_inputs(), block_y(), tile);
    store_vector(runs.upper, upper);
    store_vector(runs.lower, upper + 8 * band.padded_inputs() / 2);
  }

  Band band;
  Halves* out;
  int first_strip;
};

// A thread takes kWidth neighbouring sums, which belong to the columns of `to` from `first` on. It asks for all their
// operands before it needs one, so that the loads overlap.
template <int kWidth>
struct FinishSums {
  using Values = Vector<float, kWidth>;

  __device__ static Values read(const float* row, int column) {
    return row == nullptr ? Values{} : load_vector<kWidth>(row + column);
  }

  __device__ static Values read(const Tensor& operand, int row, int column) {
    return read(operand.empty() ? nullptr : operand.row(row), column);
  }

  __device__ void operator()(int row, int index) const {
    const int column = first + kWidth * index;
    Values values = load_vector<kWidth>(sums.row(row) + kWidth * index);
    const float unit = units == nullptr ? 1 : units[row];
    const Values bias = read(to.bias, column);
    const Values addend = read(to.epilogue.addend, row, column);
    const Values gate = read(to.epilogue.gate, row, column);
    const Values residual = read(to.epilogue.residual, row, column);
#pragma unroll
    for (int i = 0; i < kWidth; ++i) values[i] = values[i] * unit + bias[i] + addend[i];
    activate_quickly(to.epilogue.activation, values);
#pragma unroll
    for (int i = 0; i < kWidth; ++i)
      values[i] = values[i] * (to.epilogue.gate.empty() ? 1 : as_gate(to.epilogue.activation, gate[i])) + residual[i];
    store_vector(values, to.out.row(row) + column);
  }

  Tensor sums;
  const float* units;
  Destination to;
  int first;
};

void finish_sums(Queue& queue, Tensor sums, const float* units, const Destination& to, int first) {
  const Tensor bias{const_cast<float*>(to.bias)};
  const std::array operands{sums, bias, to.out, to.epilogue.addend, to.epilogue.gate, to.epilogue.residual};
  if (first % 4 == 0 && std::ranges::all_of(operands, is_in_fours))
    return for_each(queue, sums.rows, sums.columns / 4, FinishSums<4>{sums, units, to, first});
  for_each(queue, sums.rows, sums.columns, FinishSums<1>{sums, units, to, first});
}

// cuBLASLt can add a bias, and a residual that the output already holds.
bool suits_blas(const Destination& to) {
  const auto& [activation, gate, residual, addend] = to.epilogue;
  return activation == Activation::none && gate.empty() && addend.empty() &&
         (residual.empty() || (residual.data == to.out.data && residual.stride == to.out.stride));
}

}  // namespace

HalfRows half_rows(Queue& queue, Scratch& scratch, const Band& band, int first_strip, int strips) {
  const int outputs = strips * kTileOutputs;
  const void* data = band.data + first_strip * band.strip_bytes();
  if (band.storage != Storage::halves) {
    auto* decoded = scratch.take<Halves>(static_cast<std::size_t>(outputs) * band.padded_inputs() / 2);
    with_reader(band, [&]<class Reader>(Reader) {
      launch(queue, {divide_up(band.tiles_deep(), DecodeTiles<Reader>::kWarps), strips},
             DecodeTiles<Reader>{band, decoded, first_strip});
    });
    data = decoded;
  }
  return {static_cast<const std::uint16_t*>(data), outputs, band.padded_inputs()};
}

void for_each_slice(Queue& queue, std::span<const Band> bands, int rows_of_sums,
                    const std::function<void(const WeightSlice&)>& use) {
  constexpr int kSliceValues = 1 << 26;
  for (const Band& band : bands) {
    const int strips_at_once = std::max(64, kSliceValues / std::max(band.padded_inputs(), rows_of_sums) / kTileOutputs);
    for (int first = 0; first < band.tiles_high(); first += strips_at_once) {
      Scratch scratch(queue);
      HalfRows weights = half_rows(queue, scratch, band, first, std::min(strips_at_once, band.tiles_high() - first));
      const int done = first * kTileOutputs;
      weights.rows = std::min(weights.rows, band.outputs - done);
      use({weights, band.first_output + done});
    }
  }
}

void multiply_many_rows(Queue& queue, Blas& blas, const NarrowedRows& x, std::span<const Band> bands,
                        const Destination& to) {
  const BlasOutput<float> direct{to.out.data, to.out.stride, to.bias, !to.epilogue.residual.empty()};
  if (x.units == nullptr && suits_blas(to) && can_multiply_into(bands, direct))
    return multiply_into(queue, blas, x.halves, bands, direct);

  for_each_slice(queue, bands, x.halves.rows, [&](const WeightSlice& slice) {
    HalfRows padded = slice.weights;
    padded.rows = round_up(padded.rows, kTileOutputs);
    Scratch scratch(queue);
    const Tensor sums = scratch.tensor(x.halves.rows, padded.rows);
    blas.multiply(queue, x.halves, padded, BlasOutput<float>{sums.data, sums.stride});
    finish_sums(queue, sums.slice_columns(0, slice.weights.rows), x.units, to, slice.first_output);
  });
}

}  // namespace myna::cuda
