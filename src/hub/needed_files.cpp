#include "hub/needed_files.h"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "core/files.h"
#include "hub/gguf_names.h"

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

class Gatherer {
 public:
  explicit Gatherer(const FileSource& source) : source_(source) {}

  // This and the functions that it calls return the problem, if any.
  std::string gather(std::optional<ModelKind> kind, const std::string& file) {
    const bool may_be_language = kind.value_or(ModelKind::language) == ModelKind::language;
    if (may_be_language && is_quantization_tag(file)) return gguf(source_.names(), file);
    if (!file.empty()) return file_with_parts(file);

    const bool has_config = has("config.json");
    const bool is_whisper = has_config && member_of(files.found.back(), "model_type") == "whisper";
    if (is_whisper)
      return kind == ModelKind::language ? "it is a Whisper model, expected a language model" : whisper_folder();
    if (may_be_language) return language_model(has_config);
    return has_config ? "its config.json is not that of a Whisper model in the transformers format"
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

  std::string gguf(const std::vector<std::string>& names, std::string_view tag) {
    if (const std::string file = choose_gguf(names, tag); !file.empty()) return file_with_parts(file);
    const std::vector<std::string> models = gguf_models_among(names);
    if (models.empty()) return "it has no GGUF model";
    return fmt::format("it has no {} file, only {}", tag, printable(fmt::to_string(fmt::join(models, ", "))));
  }

  std::string whisper_folder() {
    want("generation_config.json");
    if (!has("vocab.json") && !has("tokenizer.json")) return "it has neither vocab.json nor tokenizer.json";
    return weights();
  }

  // Repositories of adapters and of GGUF files often hold a config.json or a tokenizer too.
  std::string language_model(bool has_config) {
    std::string problem = has_config ? language_folder() : "it has no config.json, adapter_config.json or GGUF model";
    if (problem.empty()) return "";
    files = {};
    if (has("adapter_config.json")) {
      return has("adapter_model.safetensors") ? "" : "it has no adapter_model.safetensors";
    }
    const std::vector<std::string> names = source_.names();
    const auto lists = [&](const char* file) { return std::ranges::count(names, file) > 0; };
    const bool is_folder = lists("config.json") && lists("tokenizer.json") &&
                           (lists("model.safetensors") || lists("model.safetensors.index.json"));
    return is_folder || gguf_models_among(names).empty() ? problem : gguf(names, "");
  }

  std::string language_folder() {
    if (!has("tokenizer.json")) return "it has no tokenizer.json";
    for (const char* file : {"tokenizer_config.json", "special_tokens_map.json", "generation_config.json"}) want(file);
    if (want("chat_template.jinja")) want("additional_chat_templates/tool_use.jinja");
    if (want("modules.json")) {
      want("1_Pooling/config.json");
      want("sentence_bert_config.json");
    }
    return weights();
  }

  // A repository with two copies keeps the smaller under these names, and the other as model.fp32.safetensors.
  std::string weights() {
    if (has("model.safetensors")) return "";
    if (!has("model.safetensors.index.json")) return "it has no model.safetensors, whole or in shards";
    const std::set<std::string> shards = shards_in(files.found.back());
    if (shards.empty()) return "its model.safetensors.index.json does not list files of the repository";
    for (const std::string& shard : shards) {
      if (!has(shard)) return fmt::format("its shard {} is missing", shard);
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

NeededFiles gather_needed_files(std::optional<ModelKind> kind, const Address& address, const FileSource& source) {
  Gatherer gatherer(source);
  gatherer.files.problem = gatherer.gather(kind, address.file);
  return std::move(gatherer.files);
}

}  // namespace myna
