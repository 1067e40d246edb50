#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "formats/model_file.h"

namespace myna {

struct TensorDescription {
  std::string name;
  std::string type;                 // Such as "Q4_K".
  std::vector<std::int64_t> shape;  // Slowest dimension first.
  std::int64_t bytes = 0;
};

// The share of a model that is held in one element type.
struct TypeShare {
  std::string type;
  std::int64_t tensors = 0;
  std::int64_t parameters = 0;
  std::int64_t bytes = 0;
};

struct NamedSize {
  std::string name;  // In snake case, such as "key_heads".
  std::int64_t value = 0;
};

// What a model's files say of it. All text is as they spell it, so it may hold any bytes.
struct ModelDescription {
  std::string format;            // As in ModelFile.
  std::string architecture;      // Empty if the files do not say.
  std::vector<NamedSize> sizes;  // Those of layers, width, heads and so on that the files give.
  std::int64_t parameters = 0;
  std::int64_t bytes = 0;                            // Of the tensors.
  std::vector<TypeShare> types;                      // Most bytes first.
  std::map<std::string, ModelFile::Value> metadata;  // For a folder, config.json, with dots between nested keys.
  std::vector<TensorDescription> tensors;            // By name.
};

// Describes whatever `open_model_file` opens, whether or not Myna can run it. No weights are read.
ModelDescription describe_model(const std::filesystem::path& path);

}  // namespace myna
