#include "formats/model_file.h"

#include <array>
#include <string_view>
#include <system_error>
#include <utility>

#include "core/error.h"
#include "formats/byte_reader.h"
#include "formats/readers.h"

namespace myna {
namespace {

namespace fs = std::filesystem;

struct Signature {
  std::size_t offset;
  std::string_view mark;

  bool matches(std::string_view file) const { return file.size() > offset && file.substr(offset).starts_with(mark); }
};

constexpr Signature kWhisperCpp{0, "lmgg"};
constexpr Signature kSafetensors{7, {"\0{", 2}};  // The top byte of the header's length, and its first character.
constexpr Signature kGguf{0, "GGUF"};

// What people pass by mistake.
constexpr auto kOtherFiles = std::to_array<std::pair<Signature, std::string_view>>({
    {kGguf, "a GGUF file"},
    {{0, "version https://git-lfs"}, "a Git LFS pointer (`git lfs pull` fetches the real file)"},
    {{0, "PK\x03\x04"}, "a PyTorch checkpoint or another zip archive"},
    {{0, "\x80\x02"}, "a PyTorch checkpoint"},
    {{6, "WhisperSpec"}, "a CTranslate2 model"},
    {{0, "\x08"}, "an ONNX file"},  // Protobuf's tag for the first field, ir_version.
    {{0, "<"}, "a web page"},
});

std::string_view describe_other_file(std::string_view file) {
  if (file.size() <= sizeof(std::uint64_t)) return file.empty() ? "empty" : "cut off after a few bytes";
  for (const auto& [signature, description] : kOtherFiles) {
    if (signature.matches(file)) return description;
  }
  return "in an unknown format";
}

template <class Type>
const Type& metadata_value(const ModelFile& file, const std::string& key, std::string_view type_name) {
  const auto found = file.metadata.find(key);
  require(found != file.metadata.end(), "{} has no {}", file.name, key);
  require(std::holds_alternative<Type>(found->second), "{}: {} is not {}", file.name, key, type_name);
  return std::get<Type>(found->second);
}

ModelFile open_single_file(const fs::path& path) {
  auto mapped = std::make_shared<const MappedFile>(path);
  ModelFile file = parse_model_file(mapped->bytes(), path.string());
  file.storage.push_back(std::move(mapped));
  return file;
}

ModelFile open_shards(const fs::path& index) {
  ModelFile whole{.name = index.parent_path().string()};
  whole.metadata["format"] = "safetensors";
  for (const std::string& shard_name : read_shard_names(index)) {
    ModelFile shard = open_single_file(index.parent_path() / shard_name);
    require(shard.metadata == whole.metadata, "{} is not a safetensors file", shard.name);
    for (auto& [name, tensor] : shard.tensors) add_tensor(whole, name, std::move(tensor));
    whole.storage.push_back(shard.storage.front());
  }
  return whole;
}

}  // namespace

std::int64_t ModelFile::integer(const std::string& key) const {
  return metadata_value<std::int64_t>(*this, key, "an integer");
}

const std::vector<std::string>& ModelFile::strings(const std::string& key) const {
  return metadata_value<std::vector<std::string>>(*this, key, "a list of strings");
}

void ModelFile::release(const StoredTensor& tensor) const {
  for (const auto& mapped : storage) mapped->release(tensor.bytes);
}

ModelFile open_model_file(const fs::path& path) {
  std::error_code ignored;  // Opening the file reports the cause.
  if (!fs::is_directory(path, ignored)) return open_single_file(path);
  if (const fs::path file = path / "model.safetensors"; fs::exists(file, ignored)) return open_single_file(file);
  if (const fs::path index = path / "model.safetensors.index.json"; fs::exists(index, ignored))
    return open_shards(index);
  const bool has_pickle = fs::exists(path / "pytorch_model.bin", ignored);
  fail("{} has no model.safetensors{}", path.string(), has_pickle ? ", and Myna does not read pytorch_model.bin" : "");
}

ModelFile parse_model_file(std::span<const std::byte> bytes, std::string name) {
  ModelFile file{.name = std::move(name)};
  const std::string_view text = as_text(bytes);
  if (kWhisperCpp.matches(text)) {
    read_whisper_cpp(bytes, file);
  } else if (kSafetensors.matches(text) && !kGguf.matches(text)) {
    read_safetensors(bytes, file);
  } else {
    fail("{} is {}, expected safetensors or a whisper.cpp .bin file", file.name, describe_other_file(text));
  }
  return file;
}

}  // namespace myna
