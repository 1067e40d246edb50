#include "server/server.h"

#include <future>
#include <utility>

#include "formats/excerpt.h"
#include "ops/device.h"
#include "server/anthropic/routes.h"
#include "server/api_error.h"
#include "server/llama/routes.h"
#include "server/llama/state.h"
#include "server/ollama/routes.h"
#include "server/realtime/route.h"
#include "server/responses_api/routes.h"
#include "server/routes/alignment.h"
#include "server/routes/conversion.h"
#include "server/web_page.h"

namespace myna::server {
namespace {

Response health(const Api& api, const Request& /*request*/) {
  if (const auto loss = api.runtime.device_loss()) throw DeviceLost(*loss);
  return {.content_type = "application/json", .body = R"({"status":"ok"})"};
}

Response web_file(const Request& request) {
  const std::optional<WebFile> file = find_web_file(request.path);
  if (!file) throw ApiError(404, fmt::format("there is no route GET {}", excerpt(request.path)), "unknown_url");
  Response response{.content_type = std::string(file->media_type), .body = std::string(file->content)};
  for (const auto& [name, value] : web_headers()) response.headers.emplace_back(name, value);
  return response;
}

}  // namespace

Server::Server(Runtime& runtime, const ServerOptions& options)
    : llama_(std::make_unique<llama::State>()),
      api_{runtime, metrics_, *llama_, options.api},
      wyoming_(options.wyoming.port
                   ? std::make_unique<wyoming::Server>(api_, options.wyoming, options.http, reporter(options))
                   : nullptr),
      http_(options.http, make_routes(), reporter(options)) {}

// Both refuse new requests from now on, and share the time.
bool Server::drain(std::chrono::milliseconds patience) {
  if (!wyoming_) return http_.drain(patience);
  std::future<bool> is_wyoming_drained = std::async(std::launch::async, [&] { return wyoming_->drain(patience); });
  const bool is_drained = http_.drain(patience);
  return is_wyoming_drained.get() && is_drained;
}

std::function<void(const FinishedRequest&)> Server::reporter(const ServerOptions& options) {
  return [this, log = options.log](const FinishedRequest& request) {
    metrics_.count(request);
    if (log) log(request);
  };
}

Server::~Server() = default;

Routes Server::make_routes() {
  const auto with_api = [this](Response (*handle)(const Api&, const Request&)) {
    return [this, handle](const Request& request) { return handle(api_, request); };
  };
  const auto metrics = [this](const Request& request) -> Response {
    return {.content_type = "text/plain; version=0.0.4; charset=utf-8",
            .body = metrics_.prometheus_text(api_.runtime, request.open_connections)};
  };
  const auto upload = [&](const char* path, const char* field, auto handle) -> Route {
    return {.method = "POST", .path = path, .handle = with_api(handle), .upload_field = field};
  };
  Routes routes{
      .http = {
          upload("/v1/audio/transcriptions", "file", transcribe),
          upload("/v1/audio/translations", "file", translate),
          {.method = "POST", .path = "/v1/audio/conversions", .handle = convert_transcript, .upload_field = "file"},
          upload("/v1/audio/alignments", "file", align),
          upload("/inference", "file", whisper_server_inference),
          {"POST", "/v1/audio/speech", with_api(speak)},
          {"GET", "/v1/audio/models", with_api(list_speech_models)},
          {"GET", "/v1/audio/voices", with_api(list_voices)},
          upload("/v1/audio/voices", "audio_sample", clone_voice),
          {"DELETE", "/v1/audio/voices/*", with_api(delete_voice)},
          {"POST", "/v1/chat/completions", with_api(chat)},
          {"POST", "/v1/completions", with_api(complete)},
          {"POST", "/tokenize", with_api(llama::tokenize)},
          {"POST", "/v1/embeddings", with_api(embed)},
          {"POST", "/v1/rerank", with_api(rerank)},
          {"GET", "/v1/models", with_api(list_models)},
          {"GET", "/v1/models/*", with_api(describe_model)},
          {"GET", "/metrics", metrics},
          {.method = "GET", .path = "/health", .handle = with_api(health), .needs_key = false},
      }};
  responses_api::add_routes(routes, api_);
  anthropic::add_routes(routes, api_);
  ollama::add_routes(routes, api_);
  // Last, since it matches every path.
  routes.http.push_back({.method = "GET", .path = "/*", .handle = web_file, .needs_key = false});
  llama::add_routes(routes, api_);
  add_realtime_route(routes, api_.runtime);
  return routes;
}

}  // namespace myna::server
