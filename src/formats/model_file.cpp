#include "formats/model_file.h"

#include <array>
#include <string_view>
#include <system_error>
#include <utility>

#include "core/error.h"
#include "formats/byte_reader.h"
#include "formats/excerpt.h"
#include "formats/folder_weights.h"
#include "formats/gguf_parts.h"
#include "formats/readers.h"
#include "formats/scaled_tensor.h"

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
constexpr Signature kOnnx{0, "\x08"};  // Protobuf's tag for the first field, ir_version.
constexpr Signature kZip{0, "PK\x03\x04"};
// Before version 1.6, PyTorch began with this number, pickled. From protocol 4 on, a frame's length comes first.
constexpr std::string_view kPyTorchMagic = "\x8A\x0A\x6C\xFC\x9C\x46\xF9\x20\x6A\xA8\x50\x19";
constexpr Signature kLegacyPyTorch{2, kPyTorchMagic}, kFramedLegacyPyTorch{11, kPyTorchMagic};

// What people pass by mistake.
constexpr auto kOtherFiles = std::to_array<std::pair<Signature, std::string_view>>({
    {{0, "version https://git-lfs"}, "a Git LFS pointer (`git lfs pull` fetches the real file)"},
    {{0, "\x80"}, "a Python pickle that torch.save did not write"},
    {{6, "WhisperSpec"}, "a CTranslate2 model"},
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
bool holds(const ModelFile& file, const std::string& key) {
  return file.has(key) && std::holds_alternative<Type>(file.metadata.at(key));
}

template <class Type>
const Type& metadata_value(const ModelFile& file, const std::string& key, std::string_view type_name) {
  require(file.has(key), "{} has no {}", file.name, key);
  require(holds<Type>(file, key), "{}: {} is not {}", file.name, key, type_name);
  return std::get<Type>(file.metadata.at(key));
}

ModelFile open_single_file(const fs::path& path) {
  auto mapped = std::make_shared<const MappedFile>(path);
  ModelFile file = read_unchanged({mapped}, [&] { return parse_model_file(mapped->bytes(), path.string()); });
  file.storage.push_back(std::move(mapped));
  return file;
}

void add_part(ModelFile& whole, ModelFile part) {
  for (auto& [name, tensor] : part.tensors) add_tensor(whole, name, std::move(tensor));
  whole.byte_tensors.merge(part.byte_tensors);
  if (!part.byte_tensors.empty())
    fail("{} is damaged: tensor {} appears twice", whole.name, excerpt(part.byte_tensors.begin()->first));
  whole.storage.insert(whole.storage.end(), part.storage.begin(), part.storage.end());
}

// The other parts' names come from `path` as it is given: in Hugging Face's cache it is a link to a nameless blob.
ModelFile open_gguf_parts(const std::string& path, std::int64_t given_index, std::int64_t count) {
  const auto suffix = [&](std::int64_t index) { return gguf_part_suffix(index, count); };
  require(path.ends_with(suffix(given_index)), "{} is one part of a split model, so its name must end in {}", path,
          suffix(given_index));
  const std::string prefix = path.substr(0, path.size() - suffix(given_index).size());
  const auto open_part = [&](std::int64_t index) {
    ModelFile part = open_single_file(prefix + suffix(index));
    require(part.integer("split.no") == index && part.integer("split.count") == count,
            "{} is damaged: its split.no and split.count are {} and {}, expected {} and {}", part.name,
            part.integer("split.no"), part.integer("split.count"), index, count);
    return part;
  };

  ModelFile whole = open_part(0);  // Only the first has the model's metadata.
  for (std::int64_t index = 1; index < count; ++index) add_part(whole, open_part(index));
  const std::int64_t expected = whole.integer("split.tensors.count");
  require(std::ssize(whole.tensors) == expected, "{} is damaged: its parts hold {} tensors, expected {}", whole.name,
          whole.tensors.size(), expected);
  return whole;
}

ModelFile open_file_or_parts(const fs::path& path) {
  ModelFile file = open_single_file(path);
  if (file.string("format") != "gguf" || !file.has("split.count") || file.integer("split.count") <= 1) return file;
  return open_gguf_parts(path.string(), file.integer("split.no"), file.integer("split.count"));
}

ModelFile open_shards(const fs::path& index, const std::string& format) {
  ModelFile whole{.name = index.parent_path().string()};
  whole.metadata["format"] = format;
  for (const std::string& shard_name : read_shard_names(index)) {
    ModelFile shard = open_single_file(index.parent_path() / shard_name);
    require(shard.string("format") == format, "{} is not a {} file", shard.name, format);
    add_part(whole, std::move(shard));
  }
  return whole;
}

}  // namespace

std::int64_t ModelFile::integer(const std::string& key) const {
  return metadata_value<std::int64_t>(*this, key, "an integer");
}

double ModelFile::number(const std::string& key) const {
  if (holds<std::int64_t>(*this, key)) return static_cast<double>(integer(key));
  return metadata_value<double>(*this, key, "a number");
}

const std::string& ModelFile::string(const std::string& key) const {
  return metadata_value<std::string>(*this, key, "a string");
}

const std::vector<std::int64_t>& ModelFile::integers(const std::string& key) const {
  return metadata_value<std::vector<std::int64_t>>(*this, key, "a list of integers");
}

std::vector<double> ModelFile::numbers(const std::string& key) const {
  if (holds<std::vector<std::int64_t>>(*this, key)) return {integers(key).begin(), integers(key).end()};
  return metadata_value<std::vector<double>>(*this, key, "a list of numbers");
}

const std::vector<std::string>& ModelFile::strings(const std::string& key) const {
  return metadata_value<std::vector<std::string>>(*this, key, "a list of strings");
}

void ModelFile::release(const StoredTensor& tensor) const {
  for (const auto& mapped : storage) {
    mapped->release(tensor.scaled ? tensor.scaled->codes : tensor.bytes);
    if (tensor.scaled) mapped->release(tensor.scaled->scales);
  }
}

ModelFile open_model_file(const fs::path& path) {
  std::error_code ignored;  // Opening the file reports the cause.
  if (!fs::is_directory(path, ignored)) return open_file_or_parts(path);
  for (const FolderWeights& weights : kFolderWeights) {
    if (const fs::path file = path / weights.file; fs::exists(file, ignored)) return open_single_file(file);
    if (const fs::path index = path / weights.index; fs::exists(index, ignored))
      return open_shards(index, weights.format);
  }
  fail("{} has no model.safetensors or pytorch_model.bin", path.string());
}

ModelFile parse_model_file(std::span<const std::byte> bytes, std::string name) {
  return read_any_format(bytes, std::move(name), ReadExtent::whole);
}

ModelFile read_any_format(std::span<const std::byte> bytes, std::string name, ReadExtent extent) {
  ModelFile file{.name = std::move(name)};
  const std::string_view text = as_text(bytes);
  if (kWhisperCpp.matches(text)) {
    file.metadata["format"] = std::string("whisper.cpp");
    if (extent == ReadExtent::whole) read_whisper_cpp(bytes, file);
  } else if (kGguf.matches(text)) {
    read_gguf(bytes, file, extent);
  } else if (kSafetensors.matches(text)) {
    read_safetensors(bytes, file, extent);
  } else if (kZip.matches(text) || kLegacyPyTorch.matches(text) || kFramedLegacyPyTorch.matches(text)) {
    file.metadata["format"] = std::string("pytorch");
    if (extent == ReadExtent::whole) (kZip.matches(text) ? read_pytorch_zip : read_pytorch_legacy)(bytes, file);
  } else if (kOnnx.matches(text)) {
    file.metadata["format"] = std::string("onnx");
    if (extent == ReadExtent::whole) read_onnx(bytes, file);
  } else {
    fail("{} is {}, expected GGUF, safetensors, ONNX, a PyTorch checkpoint or a whisper.cpp .bin file", file.name,
         describe_other_file(text));
  }
  return file;
}

}  // namespace myna
