// An ONNX file is a protobuf message that holds a graph. Myna takes the graph's weights, and runs none of its nodes.

#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <utility>
#include <vector>

#include "core/error.h"
#include "formats/excerpt.h"
#include "formats/protobuf.h"
#include "formats/readers.h"

namespace myna {
namespace {

using Bytes = std::span<const std::byte>;
using Integers = std::vector<std::int64_t>;

constexpr std::size_t kMaxRank = 16;

// Integers may come one to a field, or packed.
void append_integers(const ProtobufField& field, Integers& list, std::string_view file_name) {
  if (field.integer) list.push_back(*field.integer);
  for (ProtobufReader packed(field.bytes, file_name); !packed.done() && list.size() <= kMaxRank;) {
    list.push_back(static_cast<std::int64_t>(packed.varint()));
  }
  require(list.size() <= kMaxRank, "{} is damaged: a tensor has more than {} dimensions", file_name, kMaxRank);
}

std::optional<ElementType> element_type_of(std::int64_t data_type) {
  switch (data_type) {
    case 1: return ElementType::f32;
    case 10: return ElementType::f16;
    case 16: return ElementType::bf16;
    default: return std::nullopt;
  }
}

void read_initializer(Bytes message, ModelFile& file) {
  enum Field : std::uint8_t { kDims = 1, kDataType = 2, kFloatData = 4, kName = 8, kRawData = 9, kDataLocation = 14 };
  std::string name;
  std::optional<ElementType> type;
  StoredTensor tensor;
  bool external = false;
  ProtobufReader reader(message, file.name);
  while (const auto field = reader.next()) {
    if (field->number == kDims) append_integers(*field, tensor.shape, file.name);
    if (field->number == kDataType) type = element_type_of(field->integer.value_or(0));
    if (field->number == kFloatData || field->number == kRawData) tensor.bytes = field->bytes;
    if (field->number == kName) name = as_text(field->bytes);
    if (field->number == kDataLocation) external = field->integer == 1;
  }
  // Graphs also carry shapes, indices and empty placeholders, which no model reads.
  if (!type || std::ranges::count(tensor.shape, 0) > 0) return;
  if (external) fail("{}: tensor {} lies in another file, which Myna does not read", file.name, excerpt(name));
  tensor.type = *type;
  if (const std::uint64_t needed = checked_byte_count(file, name, tensor); needed != tensor.bytes.size()) {
    fail("{} is damaged: tensor {} has {} bytes, but its shape needs {}", file.name, excerpt(name), tensor.bytes.size(),
         needed);
  }
  add_tensor(file, name, std::move(tensor));
}

struct Node {
  std::string_view operation, output;
  std::array<std::string_view, 3> inputs;         // The first ones. A convolution's are x, weight and bias.
  std::map<std::string_view, Integers> spacings;  // "strides" and "dilations".
};

void read_attribute(Bytes message, Node& node, std::string_view file_name) {
  enum Field : std::uint8_t { kName = 1, kInts = 8 };
  std::string_view name;
  for (ProtobufReader reader(message, file_name); const auto field = reader.next();) {
    if (field->number == kName) name = as_text(field->bytes);
  }
  if (name != "strides" && name != "dilations") return;
  for (ProtobufReader reader(message, file_name); const auto field = reader.next();) {
    if (field->number == kInts) append_integers(*field, node.spacings[name], file_name);
  }
}

Node read_node(Bytes message, std::string_view file_name) {
  enum Field : std::uint8_t { kInput = 1, kOutput = 2, kOpType = 4, kAttribute = 5 };
  Node node;
  std::size_t inputs = 0;
  ProtobufReader reader(message, file_name);
  while (const auto field = reader.next()) {
    if (field->number == kInput && inputs < node.inputs.size()) node.inputs[inputs++] = as_text(field->bytes);
    if (field->number == kOutput) node.output = as_text(field->bytes);
    if (field->number == kOpType) node.operation = as_text(field->bytes);
    if (field->number == kAttribute) read_attribute(field->bytes, node, file_name);
  }
  return node;
}

void add_alias(ModelFile& file, const std::string& original, const std::string& alias) {
  const auto found = file.tensors.find(original);
  if (found != file.tensors.end() && !file.tensors.contains(alias)) add_tensor(file, alias, found->second);
}

// An exporter that folds a weight's norm into it calls the result "onnx::Conv_12" or so, but the bias keeps its name.
void note_convolution(const Node& node, ModelFile& file, std::set<std::string>& renamed) {
  constexpr std::string_view kBias = ".bias";
  std::string weight(node.inputs[1]);
  if (!file.tensors.contains(weight)) return;
  if (const std::string_view bias = node.inputs[2]; !weight.ends_with("weight") && bias.ends_with(kBias)) {
    std::string name = fmt::format("{}.weight", bias.substr(0, bias.size() - kBias.size()));
    add_alias(file, weight, name);
    renamed.insert(std::exchange(weight, std::move(name)));
  }
  for (const auto& [attribute, steps] : node.spacings) {
    const bool plain = std::ranges::count(steps, 1) == std::ssize(steps);
    if (!plain) file.metadata[fmt::format("{}.{}", weight, attribute)] = steps;
  }
}

Bytes find_graph(Bytes model, std::string_view file_name) {
  constexpr int kGraph = 7;
  Bytes graph;
  for (ProtobufReader reader(model, file_name); const auto field = reader.next();) {
    if (field->number == kGraph) graph = field->bytes;
  }
  require(!graph.empty(), "{} starts like an ONNX file, but has no graph", file_name);
  return graph;
}

// Tensors may share their bytes, but not so often that a small file could ask for any amount of memory.
void limit_expansion(const ModelFile& file, std::size_t file_bytes) {
  std::size_t total = 0;
  for (const auto& [name, tensor] : file.tensors) total += tensor.bytes.size();
  require(total <= kMaxOnnxExpansion * file_bytes,
          "{} repeats its tensors up to {} bytes, expected at most {} times its size", file.name, total,
          kMaxOnnxExpansion);
}

}  // namespace

void read_onnx(std::span<const std::byte> bytes, ModelFile& file) {
  enum Field : std::uint8_t { kNode = 1, kInitializer = 5 };
  const Bytes graph = find_graph(bytes, file.name);
  for (ProtobufReader reader(graph, file.name); const auto field = reader.next();) {
    if (field->number == kInitializer) read_initializer(field->bytes, file);
  }

  std::set<std::string> renamed;
  for (ProtobufReader reader(graph, file.name); const auto field = reader.next();) {
    if (field->number != kNode) continue;
    const Node node = read_node(field->bytes, file.name);
    // Equal tensors are stored once.
    if (node.operation == "Identity") add_alias(file, std::string(node.inputs[0]), std::string(node.output));
    if (node.operation == "Conv" || node.operation == "ConvTranspose") note_convolution(node, file, renamed);
  }
  for (const std::string& name : renamed) file.tensors.erase(name);
  limit_expansion(file, bytes.size());
}

}  // namespace myna
