#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <set>
#include <span>
#include <string>
#include <string_view>

#include "formats/model_file.h"

// The readers behind open_model_file. Each fills a ModelFile that already has its name.
namespace myna {

constexpr std::size_t kMaxTensors = 500'000;
constexpr std::size_t kMaxOnnxExpansion = 16;  // How many times its own size the tensors of an ONNX file may take.

// For `header`, the bytes may be only the file's first ones, and the tensors are left without bytes.
enum class ReadExtent : std::uint8_t { header, whole };

// Chooses a reader by the first bytes.
ModelFile read_any_format(std::span<const std::byte> bytes, std::string name, ReadExtent extent);

void read_gguf(std::span<const std::byte> bytes, ModelFile& file, ReadExtent extent);
void read_onnx(std::span<const std::byte> bytes, ModelFile& file);
void read_safetensors(std::span<const std::byte> bytes, ModelFile& file, ReadExtent extent);
void read_whisper_cpp(std::span<const std::byte> bytes, ModelFile& file);

// The files that a model.safetensors.index.json lists, all in its own folder.
std::set<std::string> read_shard_names(const std::filesystem::path& index);

// The bytes that a tensor of this type and shape takes. An impossible shape is an error.
std::uint64_t checked_byte_count(const ModelFile& file, std::string_view tensor_name, const StoredTensor& tensor);

// A repeated name is an error, and so are more tensors than any model has.
void add_tensor(ModelFile& file, const std::string& name, StoredTensor tensor);

}  // namespace myna
