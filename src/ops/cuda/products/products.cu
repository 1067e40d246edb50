#include "ops/cuda/products/products.h"

#include "ops/cuda/kernels/each.cuh"
#include "ops/cuda/limits.h"
#include "ops/cuda/products/operands.cuh"
#include "ops/cuda/products/tiles.cuh"

namespace myna::cuda {
namespace {

// A warp decodes a tile, and the quad that holds the wanted output writes it.
template <class Reader>
struct LookUpTiles {
  static constexpr int kWarps = 4;
  static constexpr int kThreads = kWarps * kLanes;

  __device__ void operator()() const {
    const int output = ids[block_x()] - band.first_output;
    const int tile = block_y() * kWarps + warp_index();
    if (output < 0 || output >= band.outputs || tile >= band.tiles_deep() || quad_index() != output % 8) return;
    const Runs runs = Reader::decode(band, Reader::load(band, band.data, output / kTileOutputs, tile));
#pragma unroll
    for (int i = 0; i < kRunLength; ++i) {
      const float2 pair = widen(output % kTileOutputs < 8 ? runs.upper[i / 2] : runs.lower[i / 2]);
      const int column = tile * kTileInputs + index_in_quad() * kRunLength + i;
      if (column < band.inputs) out.row(block_x())[column] = i % 2 == 0 ? pair.x : pair.y;
    }
  }

  Band band;
  Table<const int> ids;
  Tensor out;
};

void look_up_floats(Queue& queue, Band band, Table<const int> ids, Tensor out) {
  for_each(queue, out.rows, out.columns, [=] __device__(int row, int i) {
    const std::int64_t output = ids[row] - band.first_output;
    if (output < 0 || output >= band.outputs) return;
    out.row(row)[i] = reinterpret_cast<const float*>(band.data)[output * band.padded_inputs() + i];
  });
}

Tensor unfold(Queue& queue, Scratch& scratch, UnfoldedInput input) {
  const Tensor out = scratch.tensor(input.rows, input.shape.taps * input.x.columns);
  fill(queue, out, [=] __device__(int row, int i) {
    const UnfoldedColumn column = unfolded_column(input, i);
    return activated(input, column, raw_value(input, unfolded_row(input, row), column));
  });
  return out;
}

}  // namespace

void look_up(Queue& queue, const PackedMatrix& matrix, Table<const int> ids, Tensor out) {
  for (const Band& band : CudaMatrix::bands_of(matrix)) {
    if (band.storage == Storage::floats) {
      look_up_floats(queue, band, ids, out);
      continue;
    }
    with_reader(band, [&]<class Reader>(Reader) {
      launch(queue, {ids.size, divide_up(band.tiles_deep(), LookUpTiles<Reader>::kWarps)},
             LookUpTiles<Reader>{band, ids, out});
    });
  }
}

void convolve(Queue& queue, Blas& blas, const Prologue& prologue, Tensor x, const PackedMatrix& weights, Tensor bias,
              const ConvShape& shape, const Epilogue& epilogue, Tensor out) {
  const std::vector<Band>& bands = CudaMatrix::bands_of(weights);
  const UnfoldedInput input{prologue, x, shape, out.rows};
  const Destination to{out, bias.data, epilogue};
  const bool plain = shape == ConvShape() && prologue.activation == InputActivation::none;
  const auto of_floats = [](const Band& band) { return band.storage == Storage::floats; };
  if (out.rows <= kFewRows) {
    Scratch scratch(queue);
    const Tensor rows = plain ? x : unfold(queue, scratch, input);
    for (const Band& band : bands) multiply_few_rows(queue, rows, band, to);
  } else if (plain && std::none_of(bands.begin(), bands.end(), of_floats)) {
    multiply_many_rows(queue, blas, x, bands, to);
  } else {
    for (const Band& band : bands) (of_floats(band) ? convolve_floats : convolve_halves)(queue, input, band, to);
  }
}

void depthwise_conv(Queue& queue, Tensor x, const DepthwiseFilter& filter, const ConvShape& shape, Tensor out) {
  const UnfoldedInput input{.x = x, .shape = shape, .rows = out.rows};
  const Tensor taps = filter.taps;
  const float* bias = filter.bias.data;
  fill(queue, out, [=] __device__(int row, int channel) {
    const UnfoldedRow place = unfolded_row(input, row);
    float sum = bias[channel];
    for (int tap = 0; tap < taps.rows; ++tap)
      sum += raw_value(input, place, {tap * input.shape.dilation, channel}) * taps.row(tap)[channel];
    return sum;
  });
}

}  // namespace myna::cuda
