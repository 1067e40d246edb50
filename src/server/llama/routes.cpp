#include "server/llama/routes.h"

#include <algorithm>
#include <string>
#include <utility>

#include "server/api_error.h"
#include "server/field.h"
#include "server/llama/state.h"
#include "server/responses.h"

namespace myna::server::llama {
namespace {

using Handler = std::function<Response(const Request&)>;

Handler unsupported(const std::string& message) {
  return [message](const Request&) -> Response { throw ApiError(501, message); };
}

Route& find_route(Routes& routes, std::string_view path) { return *std::ranges::find(routes.http, path, &Route::path); }

// A client that only looks, or that manages the models itself, asks that its request load none.
Handler minding_autoload(const Api& api, Handler handle) {
  return [&api, handle = std::move(handle)](const Request& request) {
    const auto asked = request.query.find("autoload");
    if (asked == request.query.end() || asked->second == "true" || asked->second == "1") return handle(request);
    const auto named = request.query.find("model");
    const Json body = request.body.starts_with('{') ? parse_object(request.body) : Json::object();
    const ModelSpec& model =
        choose_text_model(api, named != request.query.end() ? named->second : Field(body)["model"].text_or(""));
    require(api.runtime.is_loaded(model), "the model {} is not loaded", model.alias);
    return handle(request);
  };
}

void stand_in(Routes& routes, const Api& api, const Options& options) {
  const auto serves = [&api](ModelRole role) {
    return std::ranges::count(api.runtime.catalog().models(), role, &ModelSpec::role) > 0;
  };
  const auto refuse = [&routes](std::string_view path, std::string_view what, std::string_view flag) {
    find_route(routes, path).handle =
        unsupported(fmt::format("This server does not support {}. Start it with `{}`", what, flag));
  };
  find_route(routes, "/v1/models").handle = find_route(routes, "/models").handle;
  find_route(routes, "/v1/embeddings").handle = find_route(routes, "/embeddings").handle;
  find_route(routes, "/metrics").handle = [&api](const Request& request) { return report_metrics(api, request); };
  if (!options.has_metrics) refuse("/metrics", "metrics endpoint", "--metrics");
  if (!options.has_slots) refuse("/slots", "slots endpoint", "--slots");
  if (!serves(ModelRole::embedding)) {
    for (const char* path : {"/embeddings", "/v1/embeddings"}) refuse(path, "embeddings", "--embeddings");
  }
  if (!serves(ModelRole::reranking)) refuse("/v1/rerank", "reranking", "--reranking");
  if (!options.has_page) std::erase_if(routes.http, [](const Route& route) { return route.path == "/*"; });
  for (Route& route : routes.http) {
    if (route.protocol == Protocol::openai) route.protocol = Protocol::llama_server;
    if (options.is_router) route.handle = minding_autoload(api, std::move(route.handle));
  }
  for (const ModelSpec& model : api.runtime.catalog().models()) {
    if (api.runtime.is_loaded(model)) api.llama.facts(api, model);  // While it is awake.
  }
}

}  // namespace

void add_routes(Routes& routes, const Api& api) {
  // They go before the web page, which matches any path.
  const auto add = [&routes](Route route) {
    route.protocol = Protocol::llama_server;
    routes.http.insert(std::ranges::find(routes.http, "/*", &Route::path), std::move(route));
  };
  const auto with_api = [&api](Response (*handle)(const Api&, const Request&)) -> Handler {
    return [&api, handle](const Request& request) { return handle(api, request); };
  };
  add({"POST", "/completion", with_api(complete)});
  add({"POST", "/infill", with_api(infill)});
  add({"POST", "/detokenize", with_api(detokenize)});
  add({"POST", "/apply-template", with_api(apply_template)});
  add({"POST", "/v1/chat/completions/input_tokens", with_api(count_chat_tokens)});
  add({"POST", "/embeddings", with_api(embed)});
  add({"GET", "/props", with_api(describe)});
  add({"GET", "/slots", with_api(list_slots)});
  add({"GET", "/lora-adapters", with_api(list_adapters)});
  add({"POST", "/lora-adapters", with_api(scale_adapters)});
  add({"GET", "/models", with_api(list_models)});
  add({"POST", "/models/load", with_api(load_model)});
  add({"POST", "/models/unload", with_api(unload_model)});
  add({"POST", "/props", unsupported("This server does not support changing global properties")});
  add({"POST", "/slots/*", with_api(act_on_slot)});
  if (api.options.llama_server) stand_in(routes, api, *api.options.llama_server);

  for (const auto& [alias, path] : {std::pair{"/v1/health", "/health"},
                                    {"/completions", "/completion"},
                                    {"/chat/completions", "/v1/chat/completions"},
                                    {"/chat/completions/input_tokens", "/v1/chat/completions/input_tokens"},
                                    {"/audio/transcriptions", "/v1/audio/transcriptions"},
                                    {"/embedding", "/embeddings"},
                                    {"/rerank", "/v1/rerank"},
                                    {"/reranking", "/v1/rerank"},
                                    {"/v1/reranking", "/v1/rerank"}}) {
    Route route = find_route(routes, path);
    route.path = alias;
    add(std::move(route));
  }
}

}  // namespace myna::server::llama
