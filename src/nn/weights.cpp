#include "nn/weights.h"

#include <fmt/format.h>

#include "blocks/block.h"
#include "core/error.h"

namespace myna {
namespace {

// Formats differ in which dimensions of size 1 they keep.
Weights::Shape squeezed(Weights::Shape shape) {
  std::erase(shape, 1);
  return shape;
}

}  // namespace

Weights::Weights(Ops& ops, const ModelFile& file, Precision precision, const Rename& rename)
    : ops_(&ops), file_(&file), precision_(precision), entries_(std::make_shared<std::map<std::string, Entry>>()) {
  for (const auto& [stored_name, tensor] : file.tensors) {
    if (std::string name = rename(stored_name); !name.empty()) entries_->emplace(name, Entry{&stored_name, &tensor});
  }
}

Weights Weights::operator[](std::string_view name) const {
  Weights inner = *this;
  inner.prefix_.append(name).append(".");
  return inner;
}

Weights Weights::in(Precision precision) const {
  Weights other = *this;
  other.precision_ = precision;
  return other;
}

const StoredTensor& Weights::take(std::string_view name, const Shape& shape) const {
  const auto found = entries_->find(prefix_ + std::string(name));
  require(found != entries_->end(), "{}: the tensor {}{} is missing", file_->name, prefix_, name);
  Entry& entry = found->second;
  require(squeezed(entry.tensor->shape) == squeezed(shape), "{}: {} is [{}], expected [{}]", file_->name,
          *entry.stored_name, fmt::join(entry.tensor->shape, ", "), fmt::join(shape, ", "));
  entry.used = true;
  return *entry.tensor;
}

Matrix Weights::pack(std::span<const StoredTensor> parts) const {
  return ops_->pack({parts, precision_, [this](std::span<const std::byte> done) { file_->release({.bytes = done}); }});
}

std::vector<float> Weights::floats(std::string_view name, const Shape& shape) const {
  const StoredTensor& stored = take(name, shape);
  std::vector<float> values = decode_values(stored);
  file_->release(stored);
  return values;
}

Buffer Weights::tensor(std::string_view name, int rows, int columns) const {
  return ops_->constant(floats(name, {rows, columns}), columns);
}

Matrix Weights::matrix(std::string_view name, int rows, int columns) const {
  const StoredTensor& stored = take(name, {rows, columns});
  const StoredTensor shaped{stored.type, {rows, columns}, stored.bytes};
  return pack({&shaped, 1});
}

Norm Weights::layer_norm(std::string_view name, int width) const {
  return {.scale = (*this)[name].tensor("weight", 1, width), .shift = (*this)[name].tensor("bias", 1, width)};
}

Linear Weights::linear(std::string_view name, const LinearShape& shape) const {
  return joined_linear(shape.in, {{name, shape.out, shape.bias}});
}

Linear Weights::joined_linear(int in, std::initializer_list<JoinedPart> parts) const {
  std::vector<StoredTensor> matrices;
  std::vector<float> biases;
  bool any_bias = false;
  for (const JoinedPart& part : parts) {
    const Weights layer = (*this)[part.name];
    matrices.push_back(layer.take("weight", {part.out, in}));
    matrices.back().shape = {part.out, in};
    const auto bias = part.bias == Bias::present ? layer.floats("bias", {part.out}) : std::vector<float>(part.out);
    biases.insert(biases.end(), bias.begin(), bias.end());
    any_bias |= part.bias == Bias::present;
  }
  return {pack(matrices), any_bias ? ops_->constant(biases, static_cast<int>(biases.size())) : Buffer{}};
}

Linear Weights::conv1d(std::string_view name, const FilterShape& shape) const {
  const Weights layer = (*this)[name];
  const std::vector<float> by_channel = layer.floats("weight", {shape.out, shape.in, shape.taps});
  std::vector<float> by_tap(by_channel.size());
  const int inputs = shape.in * shape.taps;
  for (std::size_t row = 0; row < by_tap.size(); row += inputs) {
    for (int tap = 0; tap < shape.taps; ++tap) {
      for (int i = 0; i < shape.in; ++i) by_tap[row + tap * shape.in + i] = by_channel[row + i * shape.taps + tap];
    }
  }
  const StoredTensor matrix = stored_floats(by_tap, {shape.out, inputs});
  return {pack({&matrix, 1}), shape.bias == Bias::present ? layer.tensor("bias", 1, shape.out) : Buffer{}};
}

void Weights::require_all_used() const {
  for (const auto& [name, entry] : *entries_) {
    require(entry.used, "{}: the tensor {} has no place in a model of this size", file_->name, *entry.stored_name);
  }
}

std::string replace_parts(std::string name, std::span<const Replacement> replacements) {
  for (const auto& [from, to] : replacements) {
    if (const std::size_t at = name.find(from); at != std::string::npos) name.replace(at, from.size(), to);
  }
  return name;
}

}  // namespace myna
