#include "nn/lstm_weights.h"

#include <fmt/format.h>

#include <array>
#include <string_view>
#include <vector>

namespace myna {
namespace {

// ONNX stores the input, output, forget and cell gates. `Ops` takes the output gate last.
constexpr std::array kGateOrder{0, 2, 3, 1};

Matrix gate_matrix(const Weights& weights, std::string_view name, int in, int width,
                   std::initializer_list<int> directions) {
  std::vector<JoinedPart> parts;
  for (const int direction : directions) {
    for (const int gate : kGateOrder)
      parts.push_back({name, 8 * width, Bias::none, RowChoice::range((4 * direction + gate) * width, width)});
  }
  return weights.joined_linear(in, parts).weights;
}

// Each direction has one bias for its input and another for its state.
Buffer gate_bias(const Weights& weights, int width) {
  const std::vector<float> stored = weights.floats("bias", {2, 8 * width});
  std::vector<float> sums;
  for (int direction = 0; direction < 2; ++direction) {
    for (const int gate : kGateOrder) {
      const float* of_input = &stored[(8 * direction + gate) * width];
      for (int i = 0; i < width; ++i) sums.push_back(of_input[i] + of_input[4 * width + i]);
    }
  }
  return weights.tensor_of(sums, 8 * width);
}

}  // namespace

LstmWeights LstmWeights::from_onnx(const Weights& layer, int in, int width, Precision of_recurrent) {
  const auto recurrent = [&](int direction) {
    return gate_matrix(layer.in(of_recurrent), "recurrent", width, width, {direction});
  };
  return {{gate_matrix(layer, "input", in, width, {0, 1}), gate_bias(layer, width)}, recurrent(0), recurrent(1)};
}

LstmWeights LstmWeights::from_pytorch(const Weights& lstm, int layer, int in, int width) {
  std::vector<float> input, bias;
  std::vector<Matrix> recurrent;
  for (const std::string_view direction : {"", "_reverse"}) {
    const auto name = [&](std::string_view kind) { return fmt::format("{}_l{}{}", kind, layer, direction); };
    const std::vector<float> rows = lstm.floats(name("weight_ih"), {4 * width, in});
    input.insert(input.end(), rows.begin(), rows.end());
    const std::vector<float> of_input = lstm.floats(name("bias_ih"), {4 * width});
    const std::vector<float> of_state = lstm.floats(name("bias_hh"), {4 * width});
    for (int i = 0; i < 4 * width; ++i) bias.push_back(of_input[i] + of_state[i]);
    recurrent.push_back(lstm.matrix(name("weight_hh"), 4 * width, width));
  }
  return {lstm.linear_of(input, in, bias), recurrent[0], recurrent[1]};
}

}  // namespace myna
