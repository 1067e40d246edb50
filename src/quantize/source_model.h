#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "formats/gguf_metadata.h"

namespace myna {

// A tensor with the name, shape and layout that it is written in. Its values are worked out as they are read.
struct SourceTensor {
  // Fills `values` with whole rows. Any number of threads may call it at once, and it never throws.
  using Reader = std::function<void(std::int64_t first_row, std::span<float> values)>;

  // A row is the last dimension, so the rows of stacked experts follow each other.
  std::int64_t columns() const { return shape.empty() ? 1 : shape.back(); }
  std::int64_t rows() const { return size() / columns(); }
  std::int64_t size() const { return StoredTensor{.shape = shape}.size(); }
  std::vector<float> values() const;

  std::string name;
  std::vector<std::int64_t> shape;  // Slowest dimension first.
  Reader read;
  ElementType type = ElementType::f32;  // What it is written as, unless it is roundable.
  bool is_roundable = false;
  std::span<const std::byte> unchanged;  // Its bytes in `type`, if the source holds them as they are written.
};

enum class ModelFamily : std::uint8_t { language, whisper, speech };

// A model in any format that Myna reads, seen as the GGUF file that it becomes.
struct SourceModel {
  void release_pages() const;  // Takes what has been read out of resident memory.

  std::string name;  // For error messages.
  ModelFamily family = ModelFamily::language;
  GgufMetadata metadata;
  std::vector<SourceTensor> tensors;  // Those outside the layers, then layer by layer.
  std::vector<std::shared_ptr<const MappedFile>> storage;
};

struct MergedAdapter {
  std::filesystem::path path;
  float scale = 1;
};

// `path` is a GGUF file, a whisper.cpp file or a Hugging Face folder. `adapters` are merged into a language model.
SourceModel open_source_model(const std::filesystem::path& path, std::span<const MergedAdapter> adapters = {});

}  // namespace myna
