#include "formats/quantized_onnx.h"

#include <gmock/gmock.h>

#include <span>
#include <string>
#include <vector>

#include "blocks/block.h"
#include "support/files.h"
#include "support/onnx_writer.h"

namespace myna::test {
namespace {

using testing::ElementsAre;

std::string bytes_named(std::string_view name, const std::vector<int>& shape, std::string_view values) {
  std::string fields;
  for (const int size : shape) fields += onnx::integer(1, size);
  return onnx::sized(5, fields + onnx::integer(2, 3) + onnx::sized(8, name) + onnx::sized(9, values));
}

// A product whose weights are [2 inputs, 3 outputs], with a scale for each output.
std::string product(std::string_view values = "\1\2\3\4\5\xff", const std::vector<float>& scales = {1, 10, 100},
                    char zero_point = 0) {
  return bytes_named("w_quantized", {2, 3}, values) + bytes_named("zero", {}, {&zero_point, 1}) +
         onnx::initializer("scale", stored_floats(scales, {std::ssize(scales)})) +
         onnx::node("DequantizeLinear", {"w_quantized", "scale", "zero"}, "w") + onnx::node("MatMul", {"x", "w"}, "y");
}

std::vector<float> read(const std::string& graph, const std::string& tensor) {
  const std::string bytes = onnx::file(graph);
  return decode_values(QuantizedOnnx(std::as_bytes(std::span(bytes)), "model").file().tensors.at(tensor));
}

TEST(QuantizedOnnx, GivesAProductsWeightsAsPyTorchHasThem) {
  const std::string bias = onnx::node("QuantizeLinear", {"y"}, "q") + onnx::node("DequantizeLinear", {"q"}, "r") +
                           onnx::node("Add", {"r", "layer.bias"}, "z");
  EXPECT_THAT(read(product() + bias, "layer.weight"), ElementsAre(1, 4, 20, 50, 300, -100));
  EXPECT_THAT(read(product("\1\2\3\4\5\6", {2}), "unbiased.0.weight"), ElementsAre(2, 8, 4, 10, 6, 12));
}

TEST(QuantizedOnnx, RefusesWhatItCannotScale) {
  EXPECT_ERROR(read(product("\1\2\3"), ""), "as many values as its shape has");
  EXPECT_ERROR(read(product("\1\2\3\4\5\6", {1, 2}), ""), "one for each place on its axis");
  EXPECT_ERROR(read(product("\1\2\3\4\5\6", {1}, 7), ""), "zero points of 0");
}

}  // namespace
}  // namespace myna::test
