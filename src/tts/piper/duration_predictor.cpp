#include "tts/piper/duration_predictor.h"

#include <cmath>

#include "tts/piper/spline.h"

namespace myna::piper {
namespace {

constexpr int kTaps = 3;
constexpr int kRounds = 3;

// Exporters fold none, one or both of the steps from "logs" to exp(-logs).
float final_scale(const Weights& affine) {
  if (affine.has("logs")) return std::exp(-affine.floats("logs", {2}).front());
  if (affine.has("negated_logs")) return std::exp(affine.floats("negated_logs", {2}).front());
  return affine.floats("scale", {2}).front();
}

Tensor gelu_of_norm(Ops& ops, Tensor x, const Norm& norm) {
  const Tensor normal = ops.normalize(x, norm);
  ops.activate(normal, Activation::gelu_erf);
  return normal;
}

}  // namespace

DurationPredictor::Stack::Stack(const Weights& weights, int inputs, int width, int outputs)
    : pre(weights.linear("pre", {.in = inputs, .out = width})),
      post(weights.linear("proj", {.in = width, .out = outputs})) {
  const Weights convs = weights["convs"];
  for (int i = 0; i < kRounds; ++i) {
    const std::string index = std::to_string(i);
    rounds.push_back({.depthwise = convs["convs_sep"].depthwise_conv(index, width, kTaps),
                      .pointwise = convs["convs_1x1"].linear(index, {.in = width, .out = width}),
                      .first_norm = convs["norms_1"].layer_norm(index, width),
                      .second_norm = convs["norms_2"].layer_norm(index, width)});
  }
}

Tensor DurationPredictor::Stack::operator()(Ops& ops, Tensor input, Tensor condition) const {
  const Tensor x = ops.linear(input, pre, {.addend = condition});
  int dilation = 1;
  for (const Round& round : rounds) {
    const ScratchScope scratch(ops);
    const ConvShape shape{.taps = kTaps, .dilation = dilation, .left_padding = dilation, .right_padding = dilation};
    const Tensor mixed = gelu_of_norm(ops, ops.depthwise_conv(x, round.depthwise, shape), round.first_norm);
    ops.add(x, gelu_of_norm(ops, ops.linear(mixed, round.pointwise), round.second_norm));
    dilation *= kTaps;
  }
  return ops.linear(x, post);
}

DurationPredictor::DurationPredictor(const Weights& weights, int width, int speaker_width)
    : text_(weights, width, width, width),
      speaker_bias_(weights, speaker_width, {"cond", width}),
      shift_(weights.floats("flows.0.m", {2}).front()),
      scale_(final_scale(weights["flows.0"])) {
  // The spline of flows.1 would change only the channel that is not a duration.
  for (const int index : {7, 5, 3}) splines_.emplace_back(weights["flows"][index], 1, width, kSplineParameters);
}

std::vector<float> DurationPredictor::operator()(Ops& ops, Tensor hidden, Tensor speaker,
                                                 std::span<const float> noise) const {
  const ScratchScope scratch(ops);
  const Tensor text = text_(ops, hidden, speaker_bias_(ops, speaker, hidden.rows));
  const double temperature = std::sqrt(hidden.columns);

  std::vector<float> given(noise.begin(), noise.begin() + hidden.rows);
  std::vector<float> changed(noise.begin() + hidden.rows, noise.end());
  for (const Stack& spline : splines_) {
    std::swap(given, changed);
    const std::vector<float> parameters = ops.download(spline(ops, ops.upload(given, 1), text));
    for (int id = 0; id < hidden.rows; ++id) {
      const auto own = std::span(parameters).subspan(id * kSplineParameters).first<kSplineParameters>();
      changed[id] = static_cast<float>(invert_spline(changed[id], own, temperature));
    }
  }
  for (float& value : changed) value = (value - shift_) * scale_;
  return changed;
}

}  // namespace myna::piper
