#include "formats/quantized_onnx.h"

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <map>
#include <string_view>
#include <utility>

#include "core/error.h"
#include "core/transposed.h"
#include "formats/excerpt.h"
#include "formats/onnx_graph.h"
#include "formats/readers.h"

namespace myna {
namespace {

using Constants = std::map<std::string_view, OnnxInitializer>;

struct QuantizedWeight {
  OnnxNode source;  // Its inputs are the integers, their scales and their zero points.
  std::string name;
  bool is_matmul = false;  // It is stored with a row for each input.
};

// ONNX Runtime's quantizer adds a suffix to a tensor's name.
std::string original_name(std::string_view name) { return std::string(name.substr(0, name.rfind("_quantized"))); }

// A product may be rounded and scaled back before its bias is added, so this follows each one through those nodes.
std::vector<QuantizedWeight> find_weights(const OnnxGraph& graph, const Constants& constants) {
  constexpr std::string_view kBias = ".bias";
  std::vector<QuantizedWeight> weights;
  std::map<std::string_view, std::size_t> weight_in;   // By the name of a node's output.
  std::map<std::string_view, std::size_t> product_in;  // The same, for a product with that weight.
  std::vector<std::size_t> matmuls;
  graph.for_each_node([&](const OnnxNode& node) {
    const std::string_view first = node.inputs[0], second = node.inputs[1];
    const auto product = product_in.find(first);
    if (node.operation == "DequantizeLinear" && constants.contains(first)) {
      weight_in[node.output] = weights.size();
      weights.push_back({.source = node, .name = original_name(first)});
    } else if (node.operation == "MatMul" && weight_in.contains(second)) {
      matmuls.push_back(product_in[node.output] = weight_in[second]);
      weights[matmuls.back()].name.clear();
      weights[matmuls.back()].is_matmul = true;
    } else if (product != product_in.end() && node.operation.ends_with("uantizeLinear")) {
      product_in[node.output] = product->second;
    } else if (product != product_in.end() && node.operation == "Add" && second.ends_with(kBias)) {
      weights[product->second].name = fmt::format("{}.weight", second.substr(0, second.size() - kBias.size()));
    }
  });
  int unbiased = 0;
  for (const std::size_t index : matmuls) {
    if (weights[index].name.empty()) weights[index].name = fmt::format("unbiased.{}.weight", unbiased++);
  }
  return weights;
}

// The bytes may start at any address.
template <class Number>
std::vector<float> as_floats(std::span<const std::byte> bytes) {
  std::vector<Number> numbers(bytes.size() / sizeof(Number));
  if (!numbers.empty()) std::memcpy(numbers.data(), bytes.data(), numbers.size() * sizeof(Number));
  return {numbers.begin(), numbers.end()};
}

std::vector<float> dequantize(const OnnxNode& node, const Constants& constants, const ModelFile& file) {
  const auto expect = [&](bool condition, std::string_view what) {
    if (!condition) fail("{}: expected {} for the tensor {}", file.name, what, excerpt(node.inputs[0]));
  };
  const auto is_zero = [](auto bytes) { return std::ranges::count(bytes, std::byte{0}) == std::ssize(bytes); };
  const OnnxInitializer& integers = constants.at(node.inputs[0]);
  const auto scale = constants.find(node.inputs[1]);
  const auto zero = constants.find(node.inputs[2]);
  const bool is_wide = integers.data_type == OnnxInitializer::kInt32;
  expect(is_wide || integers.data_type == OnnxInitializer::kInt8, "signed integers of 8 or 32 bits");
  expect(scale != constants.end() && scale->second.data_type == OnnxInitializer::kFloat, "scales in floats");
  expect(zero == constants.end() || (is_zero(zero->second.bytes) && is_zero(zero->second.varints)), "zero points of 0");

  std::vector<float> values =
      is_wide ? as_floats<std::int32_t>(integers.bytes) : as_floats<std::int8_t>(integers.bytes);
  const std::size_t needed = checked_byte_count(file, integers.name, {.shape = integers.shape}) / sizeof(float);
  expect(values.size() == needed, "as many values as its shape has");

  // Each scale holds for a run of values, and they repeat in turn.
  const std::vector<float> scales = as_floats<float>(scale->second.bytes);
  std::size_t run = values.size();
  if (scales.size() != 1) {
    const bool has_axis = node.axis >= 0 && node.axis < std::ssize(integers.shape);
    expect(has_axis && integers.shape[node.axis] == std::ssize(scales), "one scale, or one for each place on its axis");
    for (int axis = 0; axis <= node.axis; ++axis) run /= integers.shape[axis];
  }
  for (auto value = values.begin(); value != values.end();) {
    for (const float factor : scales) {
      for (std::size_t i = 0; i < run; ++i) *value++ *= factor;
    }
  }
  return values;
}

}  // namespace

QuantizedOnnx::QuantizedOnnx(std::span<const std::byte> bytes, std::string name)
    : file_(parse_model_file(bytes, std::move(name))) {
  const OnnxGraph graph(bytes, file_.name);
  Constants constants;
  graph.for_each_initializer([&](const OnnxInitializer& constant) { constants[constant.name] = constant; });

  std::size_t total = 0;
  for (const QuantizedWeight& weight : find_weights(graph, constants)) {
    std::vector<float>& values = values_.emplace_back(dequantize(weight.source, constants, file_));
    total += values.size();
    require(total <= bytes.size(), "{} has more quantized weights than bytes, so it repeats them", file_.name);
    std::vector<std::int64_t> shape = constants.at(weight.source.inputs[0]).shape;
    if (weight.is_matmul && shape.size() == 2) {
      values = transposed(values, shape[0]);
      std::swap(shape[0], shape[1]);
    }
    add_tensor(file_, weight.name, stored_floats(values, std::move(shape)));
  }
}

}  // namespace myna
