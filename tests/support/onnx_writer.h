#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "core/stored_tensor.h"

// Parts of an ONNX file. A graph is any number of initializers and nodes, joined.
namespace myna::test::onnx {

inline std::string varint(std::uint64_t value) {
  std::string bytes;
  for (; value >= 0x80; value >>= 7) bytes += static_cast<char>(value | 0x80);
  return bytes + static_cast<char>(value);
}

inline std::string integer(int field, std::int64_t value) { return varint(field << 3) + varint(value); }

inline std::string sized(int field, std::string_view bytes) {
  return varint(field << 3 | 2) + varint(bytes.size()) + std::string(bytes);
}

inline std::string initializer(std::string_view name, const StoredTensor& floats) {
  std::string fields;
  for (const std::int64_t size : floats.shape) fields += integer(1, size);
  const std::string_view data(reinterpret_cast<const char*>(floats.bytes.data()), floats.bytes.size());
  return sized(5, fields + integer(2, 1) + sized(8, name) + sized(9, data));
}

inline std::string attribute(std::string_view name, std::int64_t only_item) {
  return sized(5, sized(1, name) + integer(8, only_item));
}

inline std::string node(std::string_view operation, const std::vector<std::string>& inputs, std::string_view output,
                        std::string_view attributes = "") {
  std::string fields;
  for (const std::string& input : inputs) fields += sized(1, input);
  return sized(1, fields + sized(2, output) + sized(4, operation) + std::string(attributes));
}

inline std::string file(std::string_view graph) { return integer(1, 8) + sized(2, "tests") + sized(7, graph); }

}  // namespace myna::test::onnx
