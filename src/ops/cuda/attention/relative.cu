#include <cmath>

#include "ops/cuda/attention/attention.h"
#include "ops/cuda/kernels/each.cuh"
#include "ops/cuda/rows.h"

namespace myna::cuda {
namespace {

// One head's keys or values, as a query sees them.
struct Shifted {
  __device__ float at(int query, int key, int channel) const {
    const int offset = key - query + offsets.rows / 2;
    return x.row(key)[channel] + (offset >= 0 && offset < offsets.rows ? offsets.row(offset)[channel] : 0);
  }

  Tensor x, offsets;
};

// A sentence has a few hundred phonemes, so its scores are simply written out.
void attend(Queue& queue, Tensor queries, Shifted keys, Shifted values, Tensor out) {
  Scratch scratch(queue);
  const Tensor weights = scratch.tensor(queries.rows, queries.rows);
  fill(queue, weights, [=] __device__(int query, int key) {
    float sum = 0;
    for (int i = 0; i < queries.columns; ++i) sum += queries.row(query)[i] * keys.at(query, key, i);
    return sum / std::sqrt(static_cast<float>(queries.columns));
  });
  softmax(queue, weights);
  fill(queue, out, [=] __device__(int query, int channel) {
    float sum = 0;
    for (int key = 0; key < weights.columns; ++key) sum += weights.row(query)[key] * values.at(query, key, channel);
    return sum;
  });
}

}  // namespace

void relative_attention(Queue& queue, Tensor queries, Tensor keys, Tensor values, const RelativePositions& positions,
                        Tensor out) {
  const int size = positions.keys.columns;
  for (int first = 0; first < out.columns; first += size) {
    const auto head = [&](Tensor x) { return x.slice_columns(first, size); };
    attend(queue, head(queries), {head(keys), positions.keys}, {head(values), positions.values}, head(out));
  }
}

}  // namespace myna::cuda
