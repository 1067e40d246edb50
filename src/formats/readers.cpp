#include "formats/readers.h"

#include <fmt/ranges.h>

#include <utility>

#include "core/error.h"
#include "formats/excerpt.h"

namespace myna {

std::uint64_t checked_byte_count(const ModelFile& file, std::string_view tensor_name, const StoredTensor& tensor) {
  std::int64_t values = 1;
  for (const std::int64_t size : tensor.shape) {
    if (size < 1 || size > kMaxValues / values) {
      fail("{} is damaged: tensor {} has the impossible shape [{}]", file.name, excerpt(tensor_name),
           fmt::join(tensor.shape, ", "));
    }
    values *= size;
  }
  const ElementTraits& type = traits(tensor.type);
  const std::int64_t row_length = tensor.shape.empty() ? 1 : tensor.shape.back();
  if (row_length % type.block_length != 0) {
    fail("{} is damaged: tensor {} has rows of {} values, but {} needs a multiple of {}", file.name,
         excerpt(tensor_name), row_length, type.name, type.block_length);
  }
  return byte_count(tensor.type, values);
}

void limit_expansion(const ModelFile& file, std::uint64_t tensor_bytes, std::size_t file_bytes) {
  require(tensor_bytes <= kMaxExpansion * file_bytes,
          "{} repeats its tensors up to {} bytes, expected at most {} times its size", file.name, tensor_bytes,
          kMaxExpansion);
}

void add_tensor(ModelFile& file, const std::string& name, StoredTensor tensor) {
  require(file.tensors.size() < kMaxTensors, "{} has more than the limit of {} tensors", file.name, kMaxTensors);
  if (!file.tensors.emplace(name, std::move(tensor)).second) {
    fail("{} is damaged: tensor {} appears twice", file.name, excerpt(name));
  }
}

}  // namespace myna
