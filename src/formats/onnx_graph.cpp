#include "formats/onnx_graph.h"

#include "core/error.h"
#include "formats/protobuf.h"
#include "formats/readers.h"

namespace myna {
namespace {

using Bytes = std::span<const std::byte>;

// Integers may come one to a field, or packed.
void append_integers(const ProtobufField& field, std::vector<std::int64_t>& list, std::string_view file_name) {
  if (field.integer) list.push_back(*field.integer);
  for (ProtobufReader packed(field.bytes, file_name); !packed.done() && list.size() <= kMaxRank;) {
    list.push_back(static_cast<std::int64_t>(packed.varint()));
  }
  require(list.size() <= kMaxRank, "{} is damaged: a tensor has more than {} dimensions", file_name, kMaxRank);
}

OnnxInitializer read_initializer(Bytes message, std::string_view file_name) {
  enum Field : std::uint8_t {
    kDims = 1,
    kDataType = 2,
    kFloatData = 4,
    kInt32Data = 5,
    kName = 8,
    kRawData = 9,
    kDataLocation = 14
  };
  OnnxInitializer tensor;
  for (ProtobufReader reader(message, file_name); const auto field = reader.next();) {
    if (field->number == kDims) append_integers(*field, tensor.shape, file_name);
    if (field->number == kDataType) tensor.data_type = field->integer.value_or(0);
    if (field->number == kFloatData || field->number == kRawData) tensor.bytes = field->bytes;
    if (field->number == kInt32Data) tensor.varints = field->bytes;
    if (field->number == kName) tensor.name = as_text(field->bytes);
    if (field->number == kDataLocation) tensor.is_external = field->integer == 1;
  }
  return tensor;
}

void read_attribute(Bytes message, OnnxNode& node, std::string_view file_name) {
  enum Field : std::uint8_t { kName = 1, kInt = 3, kInts = 8 };
  std::string_view name;
  for (ProtobufReader reader(message, file_name); const auto field = reader.next();) {
    if (field->number == kName) name = as_text(field->bytes);
  }
  const bool is_spacing = name == "strides" || name == "dilations";
  for (ProtobufReader reader(message, file_name); const auto field = reader.next();) {
    if (field->number == kInts && is_spacing) append_integers(*field, node.spacings[name], file_name);
    if (field->number == kInt && name == "axis") node.axis = field->integer.value_or(0);
  }
}

OnnxNode read_node(Bytes message, std::string_view file_name) {
  enum Field : std::uint8_t { kInput = 1, kOutput = 2, kOpType = 4, kAttribute = 5 };
  OnnxNode node;
  std::size_t inputs = 0;
  for (ProtobufReader reader(message, file_name); const auto field = reader.next();) {
    if (field->number == kInput && inputs < node.inputs.size()) node.inputs[inputs++] = as_text(field->bytes);
    if (field->number == kOutput) node.output = as_text(field->bytes);
    if (field->number == kOpType) node.operation = as_text(field->bytes);
    if (field->number == kAttribute) read_attribute(field->bytes, node, file_name);
  }
  return node;
}

}  // namespace

OnnxGraph::OnnxGraph(Bytes file, std::string_view file_name) : file_name_(file_name) {
  constexpr int kGraph = 7;
  for (ProtobufReader reader(file, file_name); const auto field = reader.next();) {
    if (field->number == kGraph) graph_ = field->bytes;
  }
  require(!graph_.empty(), "{} starts like an ONNX file, but has no graph", file_name);
}

void OnnxGraph::for_each_initializer(const std::function<void(const OnnxInitializer&)>& visit) const {
  constexpr int kInitializer = 5;
  for (ProtobufReader reader(graph_, file_name_); const auto field = reader.next();) {
    if (field->number == kInitializer) visit(read_initializer(field->bytes, file_name_));
  }
}

void OnnxGraph::for_each_node(const std::function<void(const OnnxNode&)>& visit) const {
  constexpr int kNode = 1;
  for (ProtobufReader reader(graph_, file_name_); const auto field = reader.next();) {
    if (field->number == kNode) visit(read_node(field->bytes, file_name_));
  }
}

}  // namespace myna
