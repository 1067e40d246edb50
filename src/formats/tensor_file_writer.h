#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "core/atomic_file.h"
#include "formats/gguf_metadata.h"

// A model file is laid out from its tensors' names, types and shapes. Their values then stream into it.
namespace myna {

struct TensorHeader {
  std::int64_t bytes() const { return byte_count(type, StoredTensor{.shape = shape}.size()); }

  std::string name;
  ElementType type = ElementType::f32;
  std::vector<std::int64_t> shape;  // Slowest dimension first.
};

// All of a file but its tensors' values.
struct FileLayout {
  struct Section {
    std::string lead;
    std::int64_t value_bytes = 0;  // That follow it.
  };

  std::int64_t size() const;

  std::vector<Section> sections;
};

// What llama.cpp would refuse, such as a long name or a number beyond its type, is an error.
FileLayout gguf_layout(const GgufMetadata& metadata, std::span<const TensorHeader> tensors);

struct WhisperCppHeader {
  std::vector<int> sizes;          // In the order of kWhisperCppSizes or kParakeetSizes.
  int file_type = 0;               // whisper.cpp's number for the type of all matrices.
  std::vector<float> mel_filters;  // [n_mels, bins]
  std::vector<std::string> tokens;

  // Only a Parakeet file has these.
  std::vector<int> later_sizes;  // In the order of kParakeetLaterSizes.
  std::vector<float> window;
  std::vector<std::int64_t> durations;
};

// An error for a type that whisper.cpp has no number for.
int whisper_cpp_file_type(ElementType type);
FileLayout whisper_cpp_layout(const WhisperCppHeader& header, std::span<const TensorHeader> tensors);

class TensorFileWriter {
 public:
  TensorFileWriter(const std::filesystem::path& path, FileLayout layout);

  void write(std::span<const std::byte> values);  // The tensors' bytes in order, in pieces of any size.
  void commit();                                  // Without it, `path` keeps what it held.

 private:
  void write_leads();

  FileLayout layout_;
  AtomicFile file_;
  std::size_t next_section_ = 0;
  std::int64_t bytes_due_ = 0;  // Of the current tensor.
};

}  // namespace myna
