#pragma once

#include <cmath>

#include "ops/cuda/kernels/kernel.cuh"
#include "ops/operands.h"

namespace myna::cuda {

__device__ inline float sigmoid(float x) { return 1 / (1 + std::exp(-x)); }

__device__ inline float activated(Activation activation, float x) {
  switch (activation) {
    case Activation::relu: return x < 0 ? 0 : x;
    case Activation::gelu_erf: return x * (1 + std::erf(x * 0.70710678F)) / 2;
    case Activation::gelu_tanh: return x * sigmoid(1.5957691F * (x + 0.044715F * x * x * x));  // 2 sqrt(2 / pi)
    case Activation::tanh: return std::tanh(x);
    case Activation::silu: return x * sigmoid(x);
    case Activation::sigmoid: return sigmoid(x);
    default: return x;
  }
}

__device__ inline float activated(const Prologue& prologue, int channel, float x) {
  switch (prologue.activation) {
    case InputActivation::leaky_relu: return x < 0 ? prologue.slope * x : x;
    case InputActivation::elu: return x < 0 ? std::expm1(x) : x;
    case InputActivation::snake: {
      const float sine = std::sin(prologue.snake.row(0)[channel] * x);
      return x + prologue.snake.row(1)[channel] * sine * sine;
    }
    default: return x;
  }
}

}  // namespace myna::cuda
