#include "hub/needed_files.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>
#include <utility>

#include "core/files.h"
#include "formats/architecture_role.h"
#include "formats/folder_weights.h"
#include "hub/diarization_names.h"
#include "hub/gguf_names.h"
#include "hub/speech_names.h"
#include "text/tokenizer/world_vocabulary.h"

namespace myna {
namespace {

constexpr std::size_t kMaxJsonBytes = 1 << 24;

// A member of the file's outermost object; null if there is none, or if the file is not JSON.
nlohmann::json member_of(const std::filesystem::path& file, const char* key) {
  nlohmann::json root = nlohmann::json::parse(read_file(file, kMaxJsonBytes), nullptr, /*allow_exceptions=*/false);
  return root.contains(key) ? std::move(root[key]) : nlohmann::json();
}

// Empty if the index is malformed.
std::set<std::string> shards_in(const std::filesystem::path& index) {
  std::set<std::string> shards;
  for (const nlohmann::json& entry : member_of(index, "weight_map")) {
    const auto* name = entry.get_ptr<const std::string*>();
    if (name == nullptr || !is_inner_path(*name)) return {};
    shards.insert(*name);
  }
  return shards;
}

std::optional<ModelRole> kind_in_config(const std::filesystem::path& config) {
  const nlohmann::json type = member_of(config, "model_type");
  return type.is_string() ? audio_role_of(type.get<std::string>()) : std::nullopt;
}

bool is_kokoro(const std::filesystem::path& config) {
  return member_of(config, "model_type") == std::string(kKokoroModelType);
}

// EAGLE-3 and Gemma 4's assistant use the tokenizer of the model for which they draft.
bool is_of_draft_head(const std::filesystem::path& config) {
  return !member_of(config, "draft_vocab_size").is_null() || !member_of(config, "backbone_hidden_size").is_null();
}

// Guesses the role of a file that was asked for without one.
ModelRole kind_by_name(const std::string& file) {
  if (is_codec_gguf(file)) return ModelRole::codec;
  if (is_talker_gguf(file)) return ModelRole::speech;
  if (!file.ends_with(".bin") && !file.ends_with(".pt")) return ModelRole::language;
  return file.find("silero") == std::string::npos ? ModelRole::transcription : ModelRole::vad;
}

class Gatherer {
 public:
  explicit Gatherer(const FileSource& source) : source_(source) {}

  // This and the functions that it calls return the problem, if any.
  std::string gather(std::optional<ModelRole> kind, const std::string& file) {
    const bool may_speak = kind.value_or(ModelRole::speech) == ModelRole::speech;
    if (may_speak && file.ends_with(".onnx")) return onnx_speaker(file);
    if (may_speak && is_kokoro_voice(file)) return speech_file(file);
    const bool may_be_gguf =
        kind != ModelRole::transcription && kind != ModelRole::vad && kind != ModelRole::diarization;
    if (may_be_gguf && is_quantization_tag(file)) return choose_among_ggufs(kind, file);
    if (!file.empty()) return single_file(kind, file);

    const bool has_config = has("config.json");
    if (has_config && is_kokoro(files.found.back())) {
      return may_speak ? speech_file(kKokoroFile) : fmt::format("it is Kokoro, expected {}", describe(*kind));
    }
    const std::optional<ModelRole> found = has_config ? kind_in_config(files.found.back()) : std::nullopt;
    if (kind == ModelRole::codec && found == ModelRole::speech) return codec_folder("speech_tokenizer/");
    if (found && kind.value_or(*found) != found) {
      return fmt::format("it is {}, expected {}", describe(*found), describe(*kind));
    }
    if (found == ModelRole::transcription) return recognizer_folder();
    if (found == ModelRole::speech) return speech_folder();
    if (found == ModelRole::codec) return codec_folder("");
    if (kind == ModelRole::diarization) return sole_checkpoint();
    if (!kind || is_text_role(*kind)) return language_model(kind, has_config);
    if (may_be_gguf) return choose_among_ggufs(kind, "");
    return has_config ? "its config.json is not that of a Whisper or Parakeet TDT model in the transformers format"
                      : "it has no config.json; name a single file as OWNER/REPO:FILE";
  }

  NeededFiles files;

 private:
  std::string file_with_parts(const std::string& file) {
    const std::vector<std::string> parts = parts_of(file);
    files.main_file = parts.front();
    for (const std::string& part : parts) {
      if (!has(part)) return parts.size() == 1 ? "there is no such file" : fmt::format("its part {} is missing", part);
    }
    return "";
  }

  std::string single_file(std::optional<ModelRole> kind, const std::string& file) {
    files.kind = kind.value_or(kind_by_name(file));
    if (std::string problem = file_with_parts(file); !problem.empty() || files.kind != ModelRole::speech)
      return problem;
    const std::string codec = codec_beside(source_.names(), file);
    return !codec.empty() && has(codec) ? "" : "it has no codec beside it, a GGUF file with \"tokenizer\" in its name";
  }

  std::string choose_among_ggufs(std::optional<ModelRole> kind, std::string_view tag) {
    std::vector<std::string> models = gguf_models_among(source_.names());
    std::erase_if(models, [&](const std::string& file) { return is_codec_gguf(file) != (kind == ModelRole::codec); });
    if (const std::string file = choose_gguf(models, tag); !file.empty()) return single_file(kind, file);
    if (models.empty() && kind == ModelRole::speech)
      return "it has no Qwen3-TTS model; name a Piper voice's .onnx file";
    if (models.empty()) return "it has no GGUF model";
    return fmt::format("it has no {} file, only {}", tag, printable(fmt::to_string(fmt::join(models, ", "))));
  }

  // The usual names come first, since the cache can answer for those without the hub's list of files.
  std::string sole_checkpoint() {
    files = {.kind = ModelRole::diarization};
    if (has("tokenizer.json") || has("vocab.json")) return "it has a tokenizer, expected a diarization model";
    for (const char* usual : {"model.safetensors", "pytorch_model.bin", "onnx/model.onnx"}) {
      files.main_file = usual;
      if (has(usual)) return "";
    }
    std::vector<std::string> checkpoints = source_.names();
    std::erase_if(checkpoints, [](const std::string& file) { return !is_checkpoint_file(file); });
    if (checkpoints.size() == 1) return file_with_parts(checkpoints.front());
    if (checkpoints.empty()) return "it has no safetensors, ONNX or PyTorch file";
    return fmt::format("it has several checkpoints; name one as OWNER/REPO:FILE, among {}",
                       printable(fmt::to_string(fmt::join(checkpoints, ", "))));
  }

  std::string speech_file(const std::string& file) {
    files.kind = ModelRole::speech;
    return file_with_parts(file);
  }

  std::string onnx_speaker(const std::string& file) {
    const bool has_settings =
        has(file + ".json") || (file.starts_with("onnx/") && has("config.json") && is_kokoro(files.found.back()));
    return has_settings ? speech_file(file) : "there is no such Piper voice, with its .onnx.json";
  }

  std::string speech_folder() {
    want("generation_config.json");
    if (!has("vocab.json") || !has("merges.txt")) return "it lacks vocab.json or merges.txt";
    const std::string problem = codec_folder("speech_tokenizer/");
    files.kind = ModelRole::speech;
    return problem.empty() ? weights() : problem;
  }

  std::string codec_folder(const std::string& folder) {
    files.kind = ModelRole::codec;
    if (!folder.empty() && !has(folder + "config.json")) return fmt::format("it has no {}config.json", folder);
    return weights(folder);
  }

  std::string recognizer_folder() {
    files.kind = ModelRole::transcription;
    const bool is_whisper = member_of(files.found.back(), "model_type") == "whisper";
    want(is_whisper ? "generation_config.json" : "processor_config.json");
    if (!has("vocab.json") && !has("tokenizer.json")) return "it has neither vocab.json nor tokenizer.json";
    return weights();
  }

  // Repositories of adapters and of GGUF files often hold a config.json, a tokenizer or PyTorch's weights too.
  std::string language_model(std::optional<ModelRole> kind, bool has_config) {
    std::string problem = has_config ? language_folder() : "it has no config.json, adapter_config.json or GGUF model";
    if (problem.empty() && files.found.back().extension() != ".bin") return "";
    NeededFiles folder = std::exchange(files, {});
    if (has("adapter_config.json")) {
      return has("adapter_model.safetensors") ? "" : "it has no adapter_model.safetensors";
    }
    const std::vector<std::string> names = source_.names();
    const auto lists = [&](const char* file) { return std::ranges::count(names, file) > 0; };
    const bool is_folder = lists("config.json") && (lists("tokenizer.json") || lists(kWorldVocabularyFile)) &&
                           (lists("model.safetensors") || lists("model.safetensors.index.json"));
    if (!is_folder && !gguf_models_among(names).empty()) return choose_among_ggufs(kind, "");
    files = std::move(folder);
    return problem;
  }

  std::string language_folder() {
    if (is_of_draft_head(files.found.back())) return weights();
    if (!has("tokenizer.json") && !has(kWorldVocabularyFile)) return "it has no tokenizer.json";
    for (const char* file : {"tokenizer_config.json", "special_tokens_map.json", "generation_config.json"}) want(file);
    if (want("chat_template.jinja")) want("additional_chat_templates/tool_use.jinja");
    if (want("modules.json")) {
      want("1_Pooling/config.json");
      want("sentence_bert_config.json");
    }
    return weights();
  }

  // A repository with two copies keeps the smaller under these names, and the other as model.fp32.safetensors.
  std::string weights(const std::string& folder = "") {
    for (const FolderWeights& layout : kFolderWeights) {
      if (has(folder + layout.file)) return "";
      if (has(folder + layout.index)) return shards_of(folder, layout.index);
    }
    return fmt::format("it has no {}model.safetensors or pytorch_model.bin, whole or in shards", folder);
  }

  // The index is the file that was found last.
  std::string shards_of(const std::string& folder, std::string_view index) {
    const std::set<std::string> shards = shards_in(files.found.back());
    if (shards.empty()) return fmt::format("its {} does not list files of the repository", index);
    for (const std::string& shard : shards) {
      if (!has(folder + shard)) return fmt::format("its shard {} is missing", shard);
    }
    return "";
  }

  bool has(const std::string& file) {
    const std::optional<std::filesystem::path> path = source_.local_copy(file);
    if (path) files.found.push_back(*path);
    return path.has_value();
  }

  bool want(const std::string& extra) {
    const bool exists = has(extra);
    if (!exists) files.absent_extras.push_back(extra);
    return exists;
  }

  const FileSource& source_;
};

}  // namespace

std::string describe(ModelRole role) {
  return fmt::format("{} {} model", role == ModelRole::embedding ? "an" : "a", role_name(role));
}

NeededFiles gather_needed_files(std::optional<ModelRole> kind, const Address& address, const FileSource& source) {
  if (!kind && is_diarization_name(address)) kind = ModelRole::diarization;
  Gatherer gatherer(source);
  gatherer.files.problem = gatherer.gather(kind, address.file);
  return std::move(gatherer.files);
}

}  // namespace myna
