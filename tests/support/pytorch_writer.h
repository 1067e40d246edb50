#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "support/model_writers.h"

// Pieces of pickles, and PyTorch checkpoints in the format before version 1.6, which needs no zip archive.
namespace myna::test::pytorch {

inline std::string integer(std::int64_t value) {
  std::string pickled = "\x8A\x08";
  append_raw(pickled, value);
  return pickled;
}

inline std::string string(std::string_view text) {
  std::string pickled = "X";
  append_i32(pickled, std::ssize(text));
  return pickled.append(text);
}

inline std::string tuple(const std::vector<std::int64_t>& values) {
  std::string pickled = "(";
  for (const std::int64_t value : values) pickled += integer(value);
  return pickled + "t";
}

// In `items`, pickled keys and values alternate.
inline std::string dictionary(const std::string& items) { return "}(" + items + "u"; }

class Checkpoint {
 public:
  // Keeps the values as a storage, unless it has them already, and returns a pickled view of it.
  std::string view(const StoredTensor& values, std::int64_t offset, const std::vector<std::int64_t>& shape,
                   const std::vector<std::int64_t>& strides) {
    const std::string key = fmt::to_string(fmt::ptr(values.bytes.data()));
    storages_[key] = values;
    const char* type = values.type == ElementType::f32   ? "Float"
                       : values.type == ElementType::f16 ? "Half"
                                                         : "BFloat16";
    const std::string id = string("storage") + fmt::format("ctorch\n{}Storage\n", type) + string(key) + string("cpu") +
                           integer(values.size()) + "N";
    return "ctorch._utils\n_rebuild_tensor_v2\n((" + id + "tQ" + integer(offset) + tuple(shape) + tuple(strides) + "tR";
  }

  std::string state_dict(const NamedTensors& tensors) {
    std::string items;
    for (const auto& [name, tensor] : tensors) {
      std::vector<std::int64_t> strides;
      std::int64_t stride = tensor.size();
      strides.reserve(tensor.shape.size());
      for (const std::int64_t size : tensor.shape) strides.push_back(stride /= size);
      items += string(name) + view(tensor, 0, tensor.shape, strides);
    }
    return dictionary(items);
  }

  // The file that holds `root`, and the storages that have been viewed.
  std::string file(const std::string& root) const {
    const auto pickle = [](const std::string& value) { return "\x80\x02" + value + "."; };
    std::string keys, values;
    for (const auto& [key, storage] : storages_) {
      keys += string(key);
      append_raw(values, storage.size());
      values += data_of(storage);
    }
    return pickle("\x8A\x0A\x6C\xFC\x9C\x46\xF9\x20\x6A\xA8\x50\x19") + pickle(integer(1001)) + pickle("}") +
           pickle(root) + pickle("](" + keys + "e") + values;
  }

 private:
  NamedTensors storages_;
};

inline std::string file(const NamedTensors& tensors) {
  Checkpoint checkpoint;
  return checkpoint.file(checkpoint.state_dict(tensors));
}

}  // namespace myna::test::pytorch
