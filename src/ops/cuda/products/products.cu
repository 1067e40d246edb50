#include "ops/cuda/products/products.h"

#include "ops/cuda/convolution/convolution.h"
#include "ops/cuda/kernels/each.cuh"
#include "ops/cuda/limits.h"
#include "ops/cuda/products/few_rows/few_rows.h"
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

bool of_floats(const Band& band) { return band.storage == Storage::floats; }
bool has_floats(std::span<const Band> bands) { return std::ranges::any_of(bands, of_floats); }

bool are_twins(std::span<const Band> first, std::span<const Band> second) {
  return first.size() == 1 && second.size() == 1 && first.front().is_like(second.front());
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
  const Destination to{out, bias.data, epilogue};
  const bool plain = shape == ConvShape() && prologue.activation == InputActivation::none && prologue.affine.empty();
  if (!plain || (out.rows > kFewRows && has_floats(bands)))
    return multiply_unfolded(queue, blas, {prologue, x, shape, out.rows}, bands, to);
  if (out.rows <= kFewRows) return multiply_few_rows(queue, x, bands, to);
  Scratch scratch(queue);
  multiply_many_rows(queue, blas, narrow_rows(queue, scratch, x), bands, to);
}

bool project(Queue& queue, Blas& blas, Tensor x, const Projection& projection, Tensor out) {
  const auto& [norm, layer, activation, up] = projection;
  const std::span<const Band> bands = CudaMatrix::bands_of(*layer.weights);
  const std::span<const Band> up_bands = up == nullptr ? bands : CudaMatrix::bands_of(*up->weights);
  if (has_floats(bands) || has_floats(up_bands)) return false;
  Destination to{out, layer.bias.data, {activation}};

  if (x.rows > kFewRows) {
    Scratch scratch(queue);
    const NarrowedRows normalized = narrow_rows(queue, scratch, x, &norm);
    if (up != nullptr) {
      multiply_many_rows(queue, blas, normalized, up_bands, {out, up->bias.data});
      to.epilogue.gate = out;
    }
    multiply_many_rows(queue, blas, normalized, bands, to);
    return true;
  }

  Fusions fusions{.norm = &norm};
  if (up != nullptr && are_twins(bands, up_bands)) {
    fusions.up = {up_bands.front().data, up->bias.data};
  } else if (up != nullptr) {
    multiply_few_rows(queue, x, up_bands, {out, up->bias.data}, fusions);
    to.epilogue.gate = out;
  }
  multiply_few_rows(queue, x, bands, to, fusions);
  return true;
}

}  // namespace myna::cuda
