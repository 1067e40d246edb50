#include <algorithm>

#include "formats/excerpt.h"
#include "hub/needed_files.h"
#include "server/api_error.h"
#include "server/field.h"
#include "server/llama/routes.h"
#include "server/llama/state.h"
#include "server/responses.h"

namespace myna::server::llama {
namespace {

// Only by its own name, so that a mistake loads or drops no other model.
const ModelSpec& named_model(const Api& api, const Request& request, int status_if_unknown) {
  const Json body = parse_object(request.body);
  const std::string& name = Field(body)["model"].text();
  const auto models = api.runtime.catalog().models();
  const auto model = std::ranges::find_if(models, [&](const ModelSpec& served) { return served.is_called(name); });
  if (model != models.end()) return *model;
  throw ApiError(status_if_unknown, fmt::format("model is not found: {} is not among those served", excerpt(name)));
}

Json model_json(const Api& api, const ModelSpec& model) {
  const bool is_loaded = api.runtime.is_loaded(model);
  const bool is_alone = api.options.llama_server && !api.options.llama_server->is_router;
  Json json{{"id", model.alias},
            {"aliases", extras_of(api, model).aliases},
            {"tags", extras_of(api, model).tags},
            {"object", "model"},
            {"created", unix_time()},
            {"owned_by", api.options.llama_server ? "llamacpp" : "myna"}};
  if (!is_alone)
    json["status"]["value"] = is_loaded ? "loaded" : api.runtime.is_loading(model) ? "loading" : "unloaded";
  if (is_loaded || is_alone) json["meta"] = api.llama.facts(api, model).meta;
  return json;
}

}  // namespace

Response list_models(const Api& api, const Request& /*request*/) {
  Json data = Json::array(), names = Json::array();
  for (const bool converses : {true, false}) {
    for (const ModelSpec& model : api.runtime.catalog().models()) {
      if (!is_text_role(model.role) || (model.role == ModelRole::language) != converses) continue;
      data.push_back(model_json(api, model));
      names.push_back({{"name", model.alias},
                       {"model", model.alias},
                       {"capabilities", Json::array({converses ? "completion" : "embedding"})}});
    }
  }
  return json_response({{"models", std::move(names)}, {"object", "list"}, {"data", std::move(data)}});
}

// It answers once the model is ready, so that a failure reaches the client.
Response load_model(const Api& api, const Request& request) {
  const ModelSpec& model = named_model(api, request, 404);
  require(!api.runtime.is_loaded(model), "model is already running");
  api.runtime.load(model);
  return json_response({{"success", true}});
}

Response unload_model(const Api& api, const Request& request) {
  const ModelSpec& model = named_model(api, request, 400);
  require(api.runtime.is_loaded(model) || api.runtime.is_loading(model), "model is not running");
  api.runtime.unload(model);
  return json_response({{"success", true}});
}

}  // namespace myna::server::llama
