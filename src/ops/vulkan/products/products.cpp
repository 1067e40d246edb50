#include "ops/vulkan/products/products.h"

#include <algorithm>

#include "ops/vulkan/limits.h"
#include "ops/vulkan/products/few_rows.h"
#include "ops/vulkan/products/many_rows.h"
#include "ops/vulkan/rows.h"

namespace myna::vulkan {
namespace {

void multiply(Queue& queue, ProductInput input, const Linear& layer, const Linear* up, Activation activation,
              Tensor residual, Tensor out) {
  if (out.rows == 0) return;
  std::vector<BandProduct> products;
  for (const Band& band : VulkanMatrix::bands_of(*layer.weights)) {
    const auto own_columns = [&](Tensor x) { return x.empty() ? x : x.slice_columns(band.first_output, band.outputs); };
    LayerAddresses addresses{band.data, own_columns(layer.bias).data};
    if (up != nullptr) {
      addresses.up = VulkanMatrix::bands_of(*up->weights)[products.size()].data;
      addresses.up_bias = own_columns(up->bias).data;
    }
    products.push_back({&band, addresses, activation, own_columns(residual), own_columns(out)});
  }
  if (out.rows > kFewRows) return multiply_many_rows(queue, input, products);

  Scratch scratch(queue);
  if (input.unfolds()) input = {unfold(queue, scratch, input, out.rows)};
  multiply_few_rows(queue, input, products);
}

// The activated input, after its history if it has one.
Tensor with_prologue(Queue& queue, Scratch& scratch, const Prologue& prologue, Tensor x) {
  const Tensor& history = prologue.history;
  if (prologue.activation == InputActivation::none && prologue.affine.empty() && history.rows == 0) return x;
  const Tensor whole = scratch.tensor(history.rows + x.rows, x.columns);
  apply_prologue(queue, prologue, history, whole);
  apply_prologue(queue, prologue, x, whole.slice_rows(history.rows, x.rows));
  return whole;
}

}  // namespace

void look_up(Queue& queue, const PackedMatrix& matrix, Table<const int> ids, Tensor out) {
  for (const Band& band : VulkanMatrix::bands_of(matrix)) {
    queue.launch_for_each({.shader = "look_up", .threads = 64, .format = band.format}, out.rows, band.runs(),
                          LookUpArguments{band.data, ids.data, rows_of(out), out.rows, band.first_output, band.outputs,
                                          band.strip_bytes});
  }
}

void convolve(Queue& queue, const Prologue& prologue, Tensor x, const Linear& filter, ConvShape shape,
              const Epilogue& epilogue, Tensor out) {
  Scratch scratch(queue);
  shape.left_padding -= prologue.history.rows;
  const ProductInput input{.x = with_prologue(queue, scratch, prologue, x), .shape = shape};
  if (epilogue.gate.empty() && epilogue.addend.empty())
    return multiply(queue, input, filter, nullptr, epilogue.activation, epilogue.residual, out);
  const Tensor sums = scratch.tensor(out.rows, out.columns);
  multiply(queue, input, filter, nullptr, Activation::none, {}, sums);
  finish_sums(queue, sums, nullptr, epilogue, out);
}

bool project(Queue& queue, Tensor x, const Projection& projection, Tensor out) {
  const auto& [norm, layer, activation, up] = projection;
  if (up != nullptr &&
      !std::ranges::equal(VulkanMatrix::bands_of(*layer.weights), VulkanMatrix::bands_of(*up->weights), &Band::is_like))
    return false;
  multiply(queue, {x, &norm}, layer, up, activation, {}, out);
  return true;
}

}  // namespace myna::vulkan
