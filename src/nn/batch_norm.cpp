#include "nn/batch_norm.h"

#include <cmath>

namespace myna {

BatchNorm::BatchNorm(const Weights& weights, int channels, Affine affine)
    : scale(affine == Affine::yes ? weights.floats("weight", {channels}) : std::vector(channels, 1.0F)),
      shift(affine == Affine::yes ? weights.floats("bias", {channels}) : std::vector(channels, 0.0F)) {
  constexpr float kEpsilon = 1e-5F;
  const std::vector<float> mean = weights.floats("running_mean", {channels});
  const std::vector<float> variance = weights.floats("running_var", {channels});
  for (int i = 0; i < channels; ++i) {
    scale[i] /= std::sqrt(variance[i] + kEpsilon);
    shift[i] -= mean[i] * scale[i];
  }
}

std::vector<float> BatchNorm::folded_into(std::vector<float> weights) const {
  const std::size_t inputs = weights.size() / scale.size();
  for (std::size_t channel = 0; channel < scale.size(); ++channel) {
    for (float& weight : std::span(weights).subspan(channel * inputs, inputs)) weight *= scale[channel];
  }
  return weights;
}

Buffer BatchNorm::as_affine(const Weights& weights) const {
  std::vector<float> both = scale;
  both.insert(both.end(), shift.begin(), shift.end());
  return weights.tensor_of(both, static_cast<int>(scale.size()));
}

}  // namespace myna
