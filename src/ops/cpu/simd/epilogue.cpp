#include "ops/cpu/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/cpu/simd/epilogue.cpp"
#include <hwy/foreach_target.h>

#include "ops/cpu/simd/epilogue-inl.h"
#include "ops/cpu/simd/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace myna::cpu::HWY_NAMESPACE {
namespace {

template <Activation kActivation>
HWY_INLINE Floats activate(Floats x) {
  if constexpr (kActivation == Activation::relu) return keep_nan(x, hn::ZeroIfNegative(x));
  if constexpr (kActivation == Activation::gelu_erf) return keep_nan(x, gelu(x));
  if constexpr (kActivation == Activation::gelu_tanh) return gelu_by_tanh(x);
  if constexpr (kActivation == Activation::tanh) return keep_nan(x, tanh(x));
  if constexpr (kActivation == Activation::silu) return hn::Mul(x, sigmoid(x));
  if constexpr (kActivation == Activation::sigmoid) return keep_nan(x, sigmoid(x));
  if constexpr (kActivation == Activation::relu_squared) return hn::Mul(x, hn::ZeroIfNegative(x));
  if constexpr (kActivation == Activation::clamped_swish) {
    const Floats clamped = keep_nan(x, hn::Min(x, splat(kSwishLimit)));
    return hn::Mul(clamped, sigmoid(hn::Mul(clamped, splat(kSwishSlope))));
  }
  return x;
}

template <Activation kActivation>
HWY_INLINE Floats as_gate(Floats gate) {
  if constexpr (kActivation != Activation::clamped_swish) return gate;
  return hn::Add(keep_nan(gate, hn::Clamp(gate, splat(-kSwishLimit), splat(kSwishLimit))), splat(1));
}

// Finishes kVectors vectors of columns from `column` in each row. `count` is how many lanes of each exist.
template <Activation kActivation, int kVectors>
HWY_INLINE void finish_columns(const PanelProduct& product, int first, int rows, int column, int count,
                               const float* sums) {
  const Epilogue epilogue = product.epilogue;
  const Tensor out = product.out;
  const int stride = product.layout->width;
  Floats bias[kVectors];
  MYNA_UNROLL for (int v = 0; v < kVectors; ++v) bias[v] =
      product.bias != nullptr ? load(product.bias + column + v * kLanes, count) : splat(-0.0F);

  for (int row = first; row < first + rows; ++row, sums += stride) {
    const auto in = [row, column](Tensor x, int v) { return x.row(row) + column + v * kLanes; };
    Floats x[kVectors];
    MYNA_UNROLL for (int v = 0; v < kVectors; ++v) x[v] = hn::Add(load(sums + column + v * kLanes, count), bias[v]);
    if (epilogue.addend.data != nullptr) {
      MYNA_UNROLL for (int v = 0; v < kVectors; ++v) x[v] = hn::Add(x[v], load(in(epilogue.addend, v), count));
    }
    MYNA_UNROLL for (Floats& one : x) one = activate<kActivation>(one);
    if (epilogue.gate.data != nullptr) {
      MYNA_UNROLL for (int v = 0; v < kVectors; ++v) x[v] =
          hn::Mul(x[v], as_gate<kActivation>(load(in(epilogue.gate, v), count)));
    }
    if (epilogue.residual.data != nullptr) {
      MYNA_UNROLL for (int v = 0; v < kVectors; ++v) x[v] = hn::Add(x[v], load(in(epilogue.residual, v), count));
    }
    MYNA_UNROLL for (int v = 0; v < kVectors; ++v) store(x[v], in(out, v), count);
  }
}

template <Activation kActivation>
HWY_NOINLINE void finish_rows(const PanelProduct& product, int first, int rows, const float* sums) {
  const int columns = product.out.columns;
  int column = 0;
  // An activation is a long chain of dependent steps, so it takes several vectors at once to fill the processor.
  for (; column + 4 * kLanes <= columns; column += 4 * kLanes)
    finish_columns<kActivation, 4>(product, first, rows, column, kLanes, sums);
  for (; column + 2 * kLanes <= columns; column += 2 * kLanes)
    finish_columns<kActivation, 2>(product, first, rows, column, kLanes, sums);
  for (; column < columns; column += kLanes)
    finish_columns<kActivation, 1>(product, first, rows, column, columns - column, sums);
}

}  // namespace

void finish(const PanelProduct& product, int first, int rows, const float* sums) {
  using enum Activation;
  switch (product.epilogue.activation) {
    case none: return finish_rows<none>(product, first, rows, sums);
    case relu: return finish_rows<relu>(product, first, rows, sums);
    case gelu_erf: return finish_rows<gelu_erf>(product, first, rows, sums);
    case gelu_tanh: return finish_rows<gelu_tanh>(product, first, rows, sums);
    case silu: return finish_rows<silu>(product, first, rows, sums);
    case sigmoid: return finish_rows<sigmoid>(product, first, rows, sums);
    case tanh: return finish_rows<tanh>(product, first, rows, sums);
    case relu_squared: return finish_rows<relu_squared>(product, first, rows, sums);
    case clamped_swish: return finish_rows<clamped_swish>(product, first, rows, sums);
  }
}

}  // namespace myna::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
