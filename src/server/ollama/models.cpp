#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <filesystem>
#include <optional>
#include <string>
#include <variant>

#include "formats/excerpt.h"
#include "hub/checksum.h"
#include "llm/models/checkpoint.h"
#include "llm/models/description.h"
#include "runtime/loaded_models.h"
#include "runtime/ollama_spec.h"
#include "server/field.h"
#include "server/ollama/routes.h"
#include "server/responses.h"

namespace myna::server::ollama {
namespace {

namespace fs = std::filesystem;

bool is_listed(const ModelSpec& model) {
  return model.role == ModelRole::language || model.role == ModelRole::embedding;
}

const ModelSpec& named_model(const Api& api, const Field& fields) {
  const std::string& name =
      (fields["model"].text_or("").empty() && fields["name"] ? fields["name"] : fields["model"]).name();
  const Catalog& catalog = api.runtime.catalog();
  try {
    return catalog.choose(ModelRole::language, name);
  } catch (const UnknownName&) {
    try {
      return catalog.choose(ModelRole::embedding, name);
    } catch (const UnknownName&) {
      throw UnknownName("model", fmt::format("model {} not found; /api/tags lists those served", excerpt(name)));
    }
  }
}

// What is known of a model without loading it.
struct Files {
  fs::path path;  // Empty for a default that has not been downloaded yet, of which nothing is known.
  ModelDescription description;
  std::chrono::system_clock::time_point modified;
};

Files files_of(const Api& api, const ModelSpec& model) {
  HubSettings hub = api.runtime.options().loading.hub;
  hub.offline = true;
  try {
    const fs::path path = locate(model, hub);
    const auto modified = std::chrono::file_clock::to_sys(fs::last_write_time(path));
    return {path, myna::describe_model(path), std::chrono::floor<std::chrono::seconds>(modified)};
  } catch (const std::runtime_error&) {
    return {};
  }
}

std::string parameter_size(std::int64_t count) {
  const auto parameters = static_cast<double>(count);
  return parameters >= 1e9 ? fmt::format("{:.1f}B", parameters / 1e9) : fmt::format("{:.2f}M", parameters / 1e6);
}

Json details(const ModelDescription& model) {
  return {{"parent_model", ""},
          {"format", model.format},
          {"family", model.architecture},
          {"families", Json::array({model.architecture})},
          {"parameter_size", model.parameters > 0 ? parameter_size(model.parameters) : ""},
          {"quantization_level", model.types.empty() ? "" : model.types.front().type}};
}

// Clients take the digest for the model's identity. Hashing gigabytes would take too long, and its path would tell
// them where the operator keeps files.
Json summary(const ModelSpec& model, const Files& files) {
  const std::string name = model.alias.find(':') == std::string::npos ? model.alias + ":latest" : model.alias;
  return {{"name", name},
          {"model", name},
          {"size", files.description.bytes},
          {"digest", sha256(fmt::format("{} {} {}", name, files.description.bytes, utc_text(files.modified)))},
          {"details", details(files.description)}};
}

// Under GGUF's keys, even for a folder. Lists, such as the vocabulary, are left out unless `is_verbose`.
Json model_info(const ModelDescription& model, bool is_verbose) {
  Json info{{"general.architecture", model.architecture}, {"general.parameter_count", model.parameters}};
  for (const auto& [name, size] : model.sizes) {
    const char* key = name == "context" ? "context_length" : name == "width" ? "embedding_length" : nullptr;
    if (key != nullptr) info[fmt::format("{}.{}", model.architecture, key)] = size;
  }
  if (model.format != "gguf") return info;
  for (const auto& [key, value] : model.metadata) {
    const Json json = std::visit([](const auto& held) { return Json(held); }, value);
    if (key != "format") info[key] = json.is_array() && !is_verbose ? Json() : json;
  }
  return info;
}

// In the form of a Modelfile's parameters.
std::string parameters_text(const ModelSpec& model) {
  std::string text;
  for (const auto& [name, value] : model.sampling) text += fmt::format("{} {}\n", name, value);
  if (const int most = model.chat_defaults.max_tokens; most != rule::kUnlimited)
    text += fmt::format("num_predict {}\n", most);
  for (const std::string& stop : model.chat_defaults.stop) text += fmt::format("stop {}\n", to_text(stop));
  return text;
}

void describe_chat(const ModelSpec& model, const fs::path& path, Json& shown) {
  shown["capabilities"].push_back("completion");
  shown["parameters"] = parameters_text(model);
  if (!model.chat_defaults.system.empty()) shown["system"] = model.chat_defaults.system;
  if (path.empty()) return;
  const Tokenizer tokenizer = Checkpoint::open(path).read_tokenizer();
  const Chat chat(tokenizer, model.chat_template);
  if (tokenizer.infill_tokens()) shown["capabilities"].push_back("insert");
  shown["template"] = chat.chat_template(/*with_tools=*/false).source();
  if (chat.chat_template(/*with_tools=*/true).abilities().can_call_tools) shown["capabilities"].push_back("tools");
  if (chat.chat_template(/*with_tools=*/false).abilities().reasoning) shown["capabilities"].push_back("thinking");
}

}  // namespace

Response list_models(const Api& api, const Request& /*request*/) {
  Json models = Json::array();
  // Many clients chat with the first model listed.
  for (const ModelRole role : {ModelRole::language, ModelRole::embedding}) {
    for (const ModelSpec& model : api.runtime.catalog().models()) {
      if (model.role != role) continue;
      const Files files = files_of(api, model);
      models.emplace_back(summary(model, files))["modified_at"] = utc_text(files.modified);
    }
  }
  return json_response({{"models", std::move(models)}});
}

Response list_loaded_models(const Api& api, const Request& /*request*/) {
  constexpr std::chrono::years kForever(100);
  Json models = Json::array();
  for (const ModelSpec& model : api.runtime.catalog().models()) {
    const std::shared_ptr<LoadedModel> loaded = is_listed(model) ? api.runtime.peek(model) : nullptr;
    if (!loaded) continue;
    const auto* language = dynamic_cast<const LoadedLanguageModel*>(loaded.get());
    const Files files = files_of(api, model);
    Json& listed = models.emplace_back(summary(model, files));
    listed["expires_at"] = utc_text(std::chrono::system_clock::now() + api.runtime.time_left(model).value_or(kForever));
    listed["size_vram"] = loaded->device.description == "cpu" ? 0 : files.description.bytes;
    listed["context_length"] =
        language != nullptr ? language->context : dynamic_cast<const LoadedEmbedder&>(*loaded).model.max_tokens();
  }
  return json_response({{"models", std::move(models)}});
}

Response show_model(const Api& api, const Request& request) {
  const Json body = parse_object(request.body);
  const Field fields(body);
  const ModelSpec& model = named_model(api, fields);
  const Files files = files_of(api, model);
  Json shown{{"details", details(files.description)},
             {"model_info", model_info(files.description, fields["verbose"].boolean_or(false))},
             {"modified_at", utc_text(files.modified)},
             {"capabilities", Json::array()}};
  if (model.role == ModelRole::embedding) {
    shown["capabilities"].push_back("embedding");
  } else {
    describe_chat(with_ollama_layers(model, api.runtime.options().loading.hub), files.path, shown);
  }
  return json_response(shown);
}

// Many programs pull their model before they use it. That can only fetch one that is served.
Response pull_model(const Api& api, const Request& request) {
  const Json body = parse_object(request.body);
  locate(named_model(api, Field(body)), api.runtime.options().loading.hub);
  return {.content_type = "application/json", .body = "{\"status\":\"success\"}\n"};
}

}  // namespace myna::server::ollama
