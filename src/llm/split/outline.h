#pragma once

#include <cstddef>
#include <filesystem>
#include <limits>
#include <vector>

#include "llm/models/language_model.h"

namespace myna {

// What a model will take once it is loaded, estimated from its settings and the shapes of its tensors.
struct ModelOutline {
  struct Layer {
    std::size_t bytes = 0;
    StateLayout state;  // Of this layer and all before it.
  };

  static ModelOutline read(const std::filesystem::path& path, const LoadOptions& options);

  std::size_t bytes(const ModelPart& part) const;

  // Consecutive parts of about equal size. The first has the ends, and each other at least a layer.
  std::vector<ModelPart> equal_parts(int count) const;

  // How many of the first layers `gpu` holds in `free_bytes`, with the ends, its workspace and a cache of that size.
  int layers_that_fit(const Ops& gpu, std::size_t free_bytes, const CacheSize& size) const;

  std::vector<Layer> layers;
  std::size_t end_bytes = 0;                            // Of the embedding and the output layer.
  int last_boundary = std::numeric_limits<int>::max();  // As in LanguageNetwork.
  int context_length = 0;
  std::size_t fingerprint = 0;  // Tells most models, and ways of loading one, apart.
};

}  // namespace myna
