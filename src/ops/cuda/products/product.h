#pragma once

#include <array>

#include "ops/cuda/driver/blas.h"
#include "ops/cuda/products/matrix.h"

// The kernels that multiply by one band. products.cu chooses among them.
namespace myna::cuda {

// Where sums go, and what is done to them on the way.
struct Destination {
  Tensor out;
  const float* bias = nullptr;
  Epilogue epilogue;
};

// The rows that a convolution multiplies: for each row of its output, the activated channels of every tap.
struct UnfoldedInput {
  Prologue prologue;
  Tensor x;
  ConvShape shape;
  int rows = 0;
};

// A block takes this many rows at once, or a quarter as many if there are no more.
inline constexpr int kGroupRows = 16;
inline constexpr int kSmallGroupRows = kGroupRows / 4;
constexpr int group_rows(int rows) { return rows <= kSmallGroupRows ? kSmallGroupRows : kGroupRows; }

// Rows that chose the same expert. A slot is one of a row's choices, and names a row of the output.
struct ExpertGroup {
  int expert = 0, rows = 0;
  std::array<int, kGroupRows> slots;
};

// Weights that are stored like some band's: an expert's, or those of a projection's `up`.
struct BandWeights {
  const std::byte* data = nullptr;
  const float* bias = nullptr;
};

// Replaces a band's data by that of each group's expert.
struct Routing {
  Table<const ExpertGroup> groups;
  const BandWeights* experts = nullptr;
  int rows_per_group = 0;
  int slots_per_input_row = 1;
};

// Bound by memory. Each row keeps nearly the range and digits of a float, and its result does not depend on the others.
void multiply_few_rows(Queue& queue, Tensor x, const Band& band, const Destination& to, const Routing& routing = {});

// The same for a small group of rows, normalised on the way in. The band is not of floats. If `up` has data, which is
// stored like the band's, the result is multiplied by that product too.
void project_small_group(Queue& queue, Tensor x, const Norm& norm, const Band& band, const BandWeights& up,
                         const Destination& to);

// Rows in F16. Each was divided by its unit, a power of two, so that it neither overflows nor vanishes.
struct NarrowedRows {
  HalfRows halves;
  const float* units = nullptr;
};

NarrowedRows narrow_rows(Queue& queue, Scratch& scratch, Tensor x, const Norm* norm = nullptr);

// Bound by arithmetic. The first two take their input in F16; the last is for a band of floats.
void multiply_many_rows(Queue& queue, Blas& blas, const NarrowedRows& x, std::span<const Band> bands,
                        const Destination& to);
void convolve_halves(Queue& queue, const UnfoldedInput& input, const Band& band, const Destination& to);
void convolve_floats(Queue& queue, const UnfoldedInput& input, const Band& band, const Destination& to);

// Some strips of a band as rows of F16: its own, or codes decoded into `scratch`.
HalfRows half_rows(Queue& queue, Scratch& scratch, const Band& band, int first_strip, int strips);

}  // namespace myna::cuda
