#include <algorithm>

#include "formats/excerpt.h"
#include "server/anthropic/routes.h"
#include "server/responses.h"
#include "server/routes/api.h"

namespace myna::server {
namespace {

Json model_json(const Runtime& runtime, const ModelSpec& model) {
  static const std::int64_t kFirstListed = unix_time();
  return {{"id", model.alias},
          {"object", "model"},
          {"created", kFirstListed},
          {"owned_by", "myna"},
          {"role", role_name(model.role)},
          {"default", &runtime.catalog().choose(model.role, "") == &model},
          {"loaded", runtime.is_loaded(model)}};
}

}  // namespace

// Many clients chat with the first model listed, so the language models come first.
Response list_models(const Api& api, const Request& request) {
  if (request.protocol == Protocol::anthropic) return anthropic::list_models(api, request);
  Json data = Json::array();
  for (const bool converses : {true, false}) {
    for (const ModelSpec& model : api.runtime.catalog().models()) {
      if ((model.role == ModelRole::language) == converses) data.push_back(model_json(api.runtime, model));
    }
  }
  return json_response({{"object", "list"}, {"data", data}});
}

Response describe_model(const Api& api, const Request& request) {
  if (request.protocol == Protocol::anthropic) return anthropic::describe_model(api, request);
  const auto models = api.runtime.catalog().models();
  const auto model = std::ranges::find_if(models, [&](const ModelSpec& served) {
    return served.is_called(request.rest) || served.alias + ":latest" == request.rest;
  });
  if (model == models.end()) throw UnknownName("model", fmt::format("no model is named {}", excerpt(request.rest)));
  return json_response(model_json(api.runtime, *model));
}

// For Open WebUI.
Response list_speech_models(const Api& api, const Request& /*request*/) {
  Json models = Json::array();
  for (const ModelSpec& model : api.runtime.catalog().models()) {
    if (model.role == ModelRole::speech) models.push_back({{"id", model.alias}});
  }
  return json_response({{"models", models}});
}

}  // namespace myna::server
