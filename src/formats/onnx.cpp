// Myna takes the weights of an ONNX file's graph, and runs none of its nodes.

#include <algorithm>
#include <optional>
#include <set>
#include <utility>

#include "core/error.h"
#include "formats/excerpt.h"
#include "formats/onnx_graph.h"
#include "formats/readers.h"

namespace myna {
namespace {

std::optional<ElementType> element_type_of(std::int64_t data_type) {
  switch (data_type) {
    case OnnxInitializer::kFloat: return ElementType::f32;
    case OnnxInitializer::kFloat16: return ElementType::f16;
    case OnnxInitializer::kBfloat16: return ElementType::bf16;
    default: return std::nullopt;
  }
}

void add_initializer(const OnnxInitializer& initializer, ModelFile& file) {
  const std::string name(initializer.name);
  const std::optional<ElementType> type = element_type_of(initializer.data_type);
  // Graphs also carry shapes, indices and empty placeholders, which no model reads.
  if (!type || std::ranges::count(initializer.shape, 0) > 0) return;
  if (initializer.is_external) {
    fail("{}: tensor {} lies in another file, which Myna does not read", file.name, excerpt(name));
  }
  StoredTensor tensor{*type, initializer.shape, initializer.bytes};
  if (const std::uint64_t needed = checked_byte_count(file, name, tensor); needed != tensor.bytes.size()) {
    fail("{} is damaged: tensor {} has {} bytes, but its shape needs {}", file.name, excerpt(name), tensor.bytes.size(),
         needed);
  }
  add_tensor(file, name, std::move(tensor));
}

void add_alias(ModelFile& file, const std::string& original, const std::string& alias) {
  const auto found = file.tensors.find(original);
  if (found != file.tensors.end() && !file.tensors.contains(alias)) add_tensor(file, alias, found->second);
}

// The exporter's own names are "onnx::MatMul_12" or so, or else the output of a node that it has folded away.
bool is_nameless(std::string_view tensor) { return tensor.starts_with("onnx::") || tensor.starts_with('/'); }

// A node's output, such as "/encoder/lstm/LSTM_output_0", tells its module, "encoder.lstm". The first node to read a
// nameless tensor names it as that module's `member`. Returns the tensor if this did.
StoredTensor* name_after_node(const OnnxNode& node, int input, std::string_view member, ModelFile& file,
                              std::set<std::string>& renamed) {
  const std::string original(node.inputs.at(input));
  if (!is_nameless(original) || !node.output.starts_with('/') || !file.tensors.contains(original)) return nullptr;
  std::string name = fmt::format("{}{}", node.output.substr(1, node.output.rfind('/')), member);
  std::ranges::replace(name, '/', '.');
  if (file.tensors.contains(name) || !renamed.insert(original).second) return nullptr;
  add_alias(file, original, name);
  return &file.tensors.at(name);
}

// The later layers of one module have outputs such as "/lstm/LSTM_1_output_0". This gives "1." for that one.
std::string later_layer(std::string_view output) {
  constexpr std::string_view kBefore = "/LSTM_", kAfter = "_output_";
  output = output.substr(0, output.rfind(kAfter));
  const std::size_t at = output.rfind(kBefore);
  return at == std::string_view::npos ? "" : fmt::format("{}.", output.substr(at + kBefore.size()));
}

// The matrices of its directions are stacked.
void note_lstm(const OnnxNode& node, ModelFile& file, std::set<std::string>& renamed) {
  const std::string layer = later_layer(node.output);
  for (StoredTensor* matrix : {name_after_node(node, 1, layer + "input.weight", file, renamed),
                               name_after_node(node, 2, layer + "recurrent.weight", file, renamed)}) {
    if (matrix != nullptr && matrix->shape.size() == 3)
      matrix->shape = {matrix->shape[0] * matrix->shape[1], matrix->shape[2]};
  }
  name_after_node(node, 3, layer + "bias", file, renamed);
}

// An exporter that folds a weight's norm into it calls the result "onnx::Conv_12" or so, but the bias keeps its name.
void note_convolution(const OnnxNode& node, ModelFile& file, std::set<std::string>& renamed) {
  constexpr std::string_view kBias = ".bias";
  std::string weight(node.inputs[1]);
  if (!file.tensors.contains(weight)) return;
  if (const std::string_view bias = node.inputs[2]; !weight.ends_with("weight") && bias.ends_with(kBias)) {
    std::string name = fmt::format("{}.weight", bias.substr(0, bias.size() - kBias.size()));
    add_alias(file, weight, name);
    renamed.insert(std::exchange(weight, std::move(name)));
  }
  if (node.inputs[2].empty()) name_after_node(node, 1, "weight", file, renamed);
  for (const auto& [attribute, steps] : node.spacings) {
    const bool plain = std::ranges::count(steps, 1) == std::ssize(steps);
    if (!plain) file.metadata[fmt::format("{}.{}", weight, attribute)] = steps;
  }
}

}  // namespace

void read_onnx(std::span<const std::byte> bytes, ModelFile& file) {
  const OnnxGraph graph(bytes, file.name);
  graph.for_each_initializer([&](const OnnxInitializer& initializer) { add_initializer(initializer, file); });

  std::set<std::string> renamed;
  graph.for_each_node([&](const OnnxNode& node) {
    // Equal tensors are stored once.
    if (node.operation == "Identity") add_alias(file, std::string(node.inputs[0]), std::string(node.output));
    if (node.operation == "Conv" || node.operation == "ConvTranspose") note_convolution(node, file, renamed);
    if (node.operation == "MatMul") name_after_node(node, 1, "weight", file, renamed);
    if (node.operation == "LSTM") note_lstm(node, file, renamed);
  });
  for (const std::string& name : renamed) file.tensors.erase(name);

  std::uint64_t tensor_bytes = 0;
  for (const auto& [name, tensor] : file.tensors) tensor_bytes += tensor.bytes.size();
  limit_expansion(file, tensor_bytes, bytes.size());
}

}  // namespace myna
