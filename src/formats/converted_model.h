#pragma once

#include <memory>
#include <string>
#include <vector>

#include "formats/gguf_metadata.h"
#include "formats/source_tensor.h"

namespace myna {

// The contents of the GGUF file that a model becomes, before any rounding.
struct ConvertedModel {
  GgufMetadata metadata;
  std::vector<SourceTensor> tensors;
  std::vector<std::string> warnings;  // What the file will lack, or llama.cpp ignore.
  MappedFiles storage;                // The files that the tensors are read from.
};

// A GGUF file as it is.
inline ConvertedModel gguf_contents(const ModelFile& file) {
  ConvertedModel model{.metadata = read_gguf_metadata(file), .storage = file.storage};
  for (const auto& [name, tensor] : file.tensors) model.tensors.push_back(stored_source(name, tensor));
  return model;
}

}  // namespace myna
