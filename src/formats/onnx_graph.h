#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <span>
#include <string_view>
#include <vector>

// An ONNX file is a protobuf message that holds a graph. These are views of its parts, as far as Myna reads them.
namespace myna {

// A constant of the graph. Nothing says yet that its bytes agree with its shape.
struct OnnxInitializer {
  enum DataType : std::uint8_t { kFloat = 1, kInt8 = 3, kInt32 = 6, kFloat16 = 10, kBfloat16 = 16 };

  std::string_view name;
  std::int64_t data_type = 0;
  std::vector<std::int64_t> shape;
  std::span<const std::byte> bytes;    // The values as they lie in memory.
  std::span<const std::byte> varints;  // Or else small integers, as protobuf packs them.
  bool is_external = false;            // The values lie in another file.
};

struct OnnxNode {
  using Attributes = std::map<std::string_view, std::vector<std::int64_t>>;

  std::string_view operation, output;
  std::array<std::string_view, 4> inputs;  // The first ones. A convolution's are x, weight and bias.
  Attributes spacings;                     // "strides" and "dilations".
  std::int64_t axis = 1;
};

class OnnxGraph {
 public:
  OnnxGraph(std::span<const std::byte> file, std::string_view file_name);  // Both outlive it.

  void for_each_initializer(const std::function<void(const OnnxInitializer&)>& visit) const;
  void for_each_node(const std::function<void(const OnnxNode&)>& visit) const;  // A node follows those that it reads.

 private:
  std::span<const std::byte> graph_;
  std::string_view file_name_;
};

}  // namespace myna
