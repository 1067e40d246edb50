#include "tts/qwen/checkpoint.h"

#include "core/ascii.h"
#include "core/error.h"
#include "formats/config_folder.h"
#include "formats/excerpt.h"
#include "tts/qwen/tensor_names.h"

namespace myna {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kModelType = "qwen3_tts";
constexpr std::string_view kCodecType = "qwen3_tts_tokenizer_12hz";

QwenCheckpoint open(const fs::path& path) {
  ModelFile file = open_model_file(path);
  const fs::path folder = config_folder(path);
  ModelSettings settings = file.string("format") == "gguf" ? ModelSettings(file, file.string("general.architecture"))
                                                           : ModelSettings(folder / "config.json");
  return {std::move(file), folder, std::move(settings)};
}

std::string kind_of(const QwenCheckpoint& checkpoint) {
  return checkpoint.is_gguf() ? checkpoint.file.string("general.architecture")
                              : checkpoint.settings.text({"model_type"});
}

bool is_model(const QwenCheckpoint& checkpoint) {
  return kind_of(checkpoint) == (checkpoint.is_gguf() ? kQwenTtsArchitecture : kModelType);
}

bool is_codec(const QwenCheckpoint& checkpoint) {
  return kind_of(checkpoint) == (checkpoint.is_gguf() ? kQwenCodecArchitecture : kCodecType);
}

// Of several GGUF files the largest, which is the least rounded.
fs::path codec_beside(const QwenCheckpoint& model) {
  if (!model.is_gguf()) {
    require(is_directory(model.folder / "speech_tokenizer"), "{} has no speech_tokenizer folder",
            model.folder.string());
    return model.folder / "speech_tokenizer";
  }
  std::pair<std::uintmax_t, fs::path> largest;
  for (const fs::directory_entry& entry : fs::directory_iterator(model.folder)) {
    const std::string name = lower_case(entry.path().filename().string());
    if (entry.is_regular_file() && name.ends_with(".gguf") && name.find("tokenizer") != std::string::npos)
      largest = std::max(largest, {entry.file_size(), entry.path()});
  }
  require(!largest.second.empty(), "{} needs its codec beside it, in a file such as qwen3-tts-tokenizer-f16.gguf",
          model.file.name);
  return largest.second;
}

}  // namespace

QwenCheckpoint QwenCheckpoint::open_model(const fs::path& path) {
  QwenCheckpoint model = open(path);
  require(is_model(model), "{} is {}, expected a Qwen3-TTS model", path.string(),
          is_codec(model) ? "only the codec" : "of the type " + excerpt(kind_of(model)));
  return model;
}

QwenCheckpoint QwenCheckpoint::open_codec(const fs::path& path) {
  if (is_directory(path / "speech_tokenizer")) return open_codec(path / "speech_tokenizer");
  QwenCheckpoint codec = open(path);
  if (is_model(codec)) codec = open(codec_beside(codec));
  require(is_codec(codec), "{} is of the type {}, expected Qwen3-TTS's codec", codec.file.name,
          excerpt(kind_of(codec)));
  return codec;
}

Weights QwenCheckpoint::weights(Ops& ops, Precision precision, std::string_view start) const {
  const bool units_from_zero = file.tensors.contains("tok_dec.dec.1.res.0.conv1.weight");
  return Weights(ops, file, precision, [&](const std::string& stored) {
    const std::string name = is_gguf() ? official_tensor_name(stored, units_from_zero) : stored;
    return name.starts_with(start) ? name : "";
  });
}

const StoredTensor& QwenCheckpoint::tensor(const std::string& official_name) const {
  const std::string name = is_gguf() ? gguf_tensor_name(official_name) : official_name;
  require(file.tensors.contains(name), "{}: the tensor {} is missing", file.name, name);
  return file.tensors.at(name);
}

}  // namespace myna
