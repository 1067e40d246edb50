#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "core/files.h"
#include "core/mapped_file.h"
#include "core/stored_tensor.h"

namespace myna {

// A safetensors tensor of 8-bit floats or of unsigned bytes, such as a quantized checkpoint's codes and scales.
struct ByteTensor {
  enum class Kind : std::uint8_t { u8, e4m3, e5m2, e8m0 };

  Kind kind = Kind::u8;
  std::vector<std::int64_t> shape;
  std::span<const std::byte> bytes;
};

// Named tensors and metadata, whatever format they came from. Every tensor's bytes lie within the file, or within a
// temporary one in `storage`, and agree with its shape, and no dimension is zero.
struct ModelFile {
  // A boolean is an integer, and an unsigned one from 2^63 up wraps round.
  using Value = std::variant<std::int64_t, double, std::string, std::vector<std::int64_t>, std::vector<double>,
                             std::vector<std::string>>;

  bool has(const std::string& key) const { return metadata.contains(key); }

  // These throw an error that names the file and the key if it is missing or of another type. Integers also
  // serve as numbers.
  std::int64_t integer(const std::string& key) const;
  double number(const std::string& key) const;
  const std::string& string(const std::string& key) const;
  const std::vector<std::int64_t>& integers(const std::string& key) const;
  std::vector<double> numbers(const std::string& key) const;
  const std::vector<std::string>& strings(const std::string& key) const;

  // Takes a tensor's pages out of resident memory once it has been packed.
  void release(const StoredTensor& tensor) const;

  std::string name;  // For error messages.
  std::map<std::string, StoredTensor> tensors;
  std::map<std::string, ByteTensor> byte_tensors;  // Of use only to join_scaled_tensors.
  std::map<std::string, Value> metadata;
  MappedFiles storage;  // Whoever reads tensors checks afterwards that these are unchanged.
};

// Opens a file by its first bytes: GGUF, safetensors, ONNX, a PyTorch checkpoint, or whisper.cpp's Whisper, Parakeet or
// Silero file. Any part of a split GGUF stands for the whole. A folder stands for its model.safetensors or else its
// pytorch_model.bin, whole or in shards. Of safetensors, ONNX and PyTorch, only the F32, F16 and BF16 tensors that hold
// any values are kept.
//
// The metadata's "format" is "gguf", "safetensors", "onnx", "pytorch" or "whisper.cpp", which " parakeet" or " silero"
// may follow. A "gguf" file also has all its own keys. A "whisper.cpp" file has its header's fields ("n_vocab", ...
// "n_mels") and "tokens", the vocabulary's raw bytes; Parakeet's are under "parakeet.". An "onnx" file has
// "WEIGHT.strides" and "WEIGHT.dilations" for each convolution where they are not 1. A "pytorch" file has its numbers
// and strings under dotted keys, such as "dims.n_mels".
ModelFile open_model_file(const std::filesystem::path& path);

// The same for bytes that outlive the result.
ModelFile parse_model_file(std::span<const std::byte> bytes, std::string name);

}  // namespace myna
