#pragma once

#include <cmath>

#include "ops/cuda/kernels/kernel.cuh"
#include "ops/operands.h"

namespace myna::cuda {

__device__ inline float sigmoid(float x) { return 1 / (1 + std::exp(-x)); }

__device__ inline float softplus(float x) { return std::max(x, 0.0F) + std::log1p(std::exp(-std::abs(x))); }

// These two keep a NaN.
__device__ inline float squared_relu(float x) { return x < 0 ? 0 : rounded_product(x, x); }
__device__ inline float within_swish_limit(float x) { return x > kSwishLimit ? kSwishLimit : x; }

// What an activation's result is multiplied by, for this value of its gate.
__device__ inline float as_gate(Activation activation, float gate) {
  return activation == Activation::clamped_swish ? 1 - within_swish_limit(-within_swish_limit(gate)) : gate;
}

__device__ inline float activated(Activation activation, float x) {
  switch (activation) {
    case Activation::relu: return x < 0 ? 0 : x;
    case Activation::gelu_erf: return x * (1 + std::erf(x * 0.70710678F)) / 2;
    case Activation::gelu_tanh: return x * sigmoid(1.5957691F * (x + 0.044715F * x * x * x));  // 2 sqrt(2 / pi)
    case Activation::tanh: return std::tanh(x);
    case Activation::silu: return x * sigmoid(x);
    case Activation::sigmoid: return sigmoid(x);
    case Activation::relu_squared: return squared_relu(x);
    case Activation::clamped_swish: return within_swish_limit(x) * sigmoid(kSwishSlope * within_swish_limit(x));
    default: return x;
  }
}

__device__ inline float quick_sigmoid(float x) { return fast_divide(1, 1 + fast_exp2(-kLog2E * x)); }

// Near 0 the difference would cancel, and x itself is nearer.
__device__ inline float quick_tanh(float x) {
  return std::abs(x) < 0x1p-7F ? x : std::fma(quick_sigmoid(2 * x), 2.0F, -1.0F);
}

// It takes erfc from formula 7.1.26 of Abramowitz and Stegun, which is good to 1.5e-7.
__device__ inline float quick_gelu(float x) {
  const float u = fast_divide(1, std::fma(0.23164189F, std::abs(x), 1.0F));
  float series = 0.5307027145F;
#pragma unroll
  for (const float term : {-0.7265760135F, 0.7107068705F, -0.142248368F, 0.127414796F})
    series = std::fma(series, u, term);
  return std::fma(-std::abs(x) * u * series, fast_exp2(-0.72134752F * x * x), std::fmax(x, 0.0F));
}

// In a few instructions each, for products of F16, whose own error is far larger. The compiler is left no choice of
// which products to fuse with which sums, so the bits are the same in every kernel.
template <int kCount>
__device__ void activate_quickly(Activation activation, Vector<float, kCount>& values) {
  const auto apply = [&](const auto& function) {
#pragma unroll
    for (int i = 0; i < kCount; ++i) values[i] = function(values[i]);
  };
  switch (activation) {
    case Activation::none: return;
    case Activation::relu: return apply([](float x) { return x < 0 ? 0 : x; });
    case Activation::gelu_erf: return apply([](float x) { return quick_gelu(x); });
    case Activation::gelu_tanh:
      return apply(
          [](float x) { return rounded_product(x, quick_sigmoid(x * std::fma(0.07135481F * x, x, 1.5957691F))); });
    case Activation::tanh: return apply([](float x) { return quick_tanh(x); });
    case Activation::silu: return apply([](float x) { return rounded_product(x, quick_sigmoid(x)); });
    case Activation::sigmoid: return apply([](float x) { return quick_sigmoid(x); });
    case Activation::relu_squared: return apply([](float x) { return squared_relu(x); });
    case Activation::clamped_swish:
      return apply([](float x) {
        return rounded_product(within_swish_limit(x), quick_sigmoid(kSwishSlope * within_swish_limit(x)));
      });
  }
}

}  // namespace myna::cuda
