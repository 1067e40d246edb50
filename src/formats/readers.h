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
constexpr std::size_t kMaxRank = 16;
constexpr std::int64_t kMaxValues = std::int64_t{1} << 48;  // In one tensor.
constexpr std::size_t kMaxExpansion = 16;                   // How many times its own size a file's tensors may take.

// For `header`, the bytes may be only the file's first ones, and the tensors are left without bytes.
enum class ReadExtent : std::uint8_t { header, whole };

// Chooses a reader by the first bytes.
ModelFile read_any_format(std::span<const std::byte> bytes, std::string name, ReadExtent extent);

void read_gguf(std::span<const std::byte> bytes, ModelFile& file, ReadExtent extent);
void read_onnx(std::span<const std::byte> bytes, ModelFile& file);
void read_pytorch_legacy(std::span<const std::byte> bytes, ModelFile& file);
void read_pytorch_zip(std::span<const std::byte> bytes, ModelFile& file);
void read_safetensors(std::span<const std::byte> bytes, ModelFile& file, ReadExtent extent);
void read_whisper_cpp(std::span<const std::byte> bytes, ModelFile& file);

// The files that an index such as model.safetensors.index.json lists, all in its own folder.
std::set<std::string> read_shard_names(const std::filesystem::path& index);

// The bytes that a tensor of this type and shape takes. An impossible shape is an error.
std::uint64_t checked_byte_count(const ModelFile& file, std::string_view tensor_name, const StoredTensor& tensor);

// Tensors may share their bytes, but not so often that a small file could ask for any amount of memory.
void limit_expansion(const ModelFile& file, std::uint64_t tensor_bytes, std::size_t file_bytes);

// A repeated name is an error, and so are more tensors than any model has.
void add_tensor(ModelFile& file, const std::string& name, StoredTensor tensor);

}  // namespace myna
