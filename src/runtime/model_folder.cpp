#include "runtime/model_folder.h"

#include <algorithm>
#include <cctype>
#include <optional>
#include <string>

#include "core/error.h"
#include "formats/architecture_role.h"
#include "hub/address.h"
#include "hub/gguf_names.h"
#include "hub/model_names.h"
#include "hub/needed_files.h"
#include "hub/ollama_store.h"
#include "llm/embedding/text_encoder.h"
#include "llm/models/architectures/architectures.h"

namespace myna {
namespace {

namespace fs = std::filesystem;

// None for an adapter, or for a model of sound.
std::optional<ModelRole> text_role_of(const fs::path& path) {
  const Checkpoint checkpoint = Checkpoint::open(path);
  if (checkpoint.file.has("adapter.type") || audio_role_of(checkpoint.architecture)) return std::nullopt;
  return encoder_role(checkpoint).value_or(ModelRole::language);
}

// Ollama's library has many architectures that Myna lacks.
void require_runs_as(const Checkpoint& checkpoint, ModelRole role) {
  if (role == ModelRole::language) {
    find_architecture(checkpoint);
  } else {
    encoder_tensor_names(checkpoint, role);
  }
}

void add_model(const fs::path& path, const std::string& alias, const HubSettings& hub, std::vector<ModelSpec>& models) {
  if (std::ranges::count(models, alias, &ModelSpec::alias) > 0) return;
  try {
    if (const auto role = text_role_of(path)) models.push_back({*role, path.string(), alias});
  } catch (const Error& error) {
    if (hub.on_notice) hub.on_notice(fmt::format("{} is not served: {}", alias, error.what()));
  }
}

std::vector<std::string> names_in(const fs::path& folder) {
  std::vector<std::string> names;
  std::error_code failure;
  for (const auto& entry : fs::directory_iterator(folder, failure)) names.push_back(entry.path().filename().string());
  std::ranges::sort(names);
  return names;
}

std::string name_with_tag(const CachedModel& model) {
  const std::string stem = model.path.stem().string();
  std::string tag = stem.substr(stem.find_last_of("-.") + 1);
  if (model.path.extension() != ".gguf" || !is_quantization_tag(tag)) return model.name;
  for (char& letter : tag) letter = static_cast<char>(std::toupper(static_cast<unsigned char>(letter)));
  return model.name.substr(0, model.name.find(':')) + ':' + tag;
}

std::vector<ModelSpec> sorted(std::vector<ModelSpec> models) {
  std::ranges::sort(models, {}, &ModelSpec::alias);
  return models;
}

}  // namespace

std::vector<ModelSpec> models_in_folder(const fs::path& folder, const HubSettings& hub) {
  std::error_code failure;
  require(fs::is_directory(folder, failure), "expected a folder of models, but there is none at {}", folder.string());
  std::vector<ModelSpec> models;
  const std::vector<std::string> names = names_in(folder);
  for (const std::string& file : gguf_models_among(names)) add_model(folder / file, fs::path(file).stem(), hub, models);
  for (const std::string& name : names) {
    const std::vector<std::string> files = names_in(folder / name);
    if (const std::string gguf = choose_gguf(files, ""); !gguf.empty()) {
      add_model(folder / name / gguf, name, hub, models);
    } else if (std::ranges::count(files, "config.json") > 0) {
      add_model(folder / name, name, hub, models);
    }
  }
  return sorted(std::move(models));
}

std::vector<ModelSpec> models_in_cache(const HubSettings& hub) {
  std::vector<ModelSpec> models;
  for (const CachedModel& model : cached_models(hub)) {
    if (!is_text_role(model.kind)) continue;
    const std::string alias = name_with_tag(model);
    add_model(model.path, std::ranges::count(models, alias, &ModelSpec::alias) == 0 ? alias : model.name, hub, models);
  }
  return sorted(std::move(models));
}

std::vector<ModelSpec> models_of_ollama(const HubSettings& hub) {
  std::vector<ModelSpec> models;
  for (const std::string& name : ollama_model_names(hub)) {
    try {
      const std::optional<OllamaModel> model = find_ollama_model(name, hub);
      const std::optional<ModelRole> role = model ? text_role_of(model->weights) : std::nullopt;
      if (!model || !role) continue;
      require_runs_as(Checkpoint::open(model->weights), *role);
      models.push_back({*role, name, name});
    } catch (const Error& error) {
      if (hub.on_notice) hub.on_notice(fmt::format("{} is not served: {}", printable(name), error.what()));
    }
  }
  return models;
}

}  // namespace myna
