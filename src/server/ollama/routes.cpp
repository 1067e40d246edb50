#include "server/ollama/routes.h"

#include <functional>

#include "server/api_error.h"
#include "server/responses.h"

namespace myna::server::ollama {
namespace {

// Clients tell from the version what they may send, so this is a release of Ollama's and not of Myna's.
Response version(const Api& /*api*/, const Request& /*request*/) { return json_response({{"version", "0.13.0"}}); }

Response refuse_change(const Api& /*api*/, const Request& /*request*/) {
  throw ApiError(403, "only the server's operator can add, change or remove models");
}

}  // namespace

void add_routes(Routes& routes, const Api& api) {
  const auto add = [&](const char* method, const char* path, Response (*handle)(const Api&, const Request&)) {
    routes.http.push_back({method, path, std::bind_front(handle, std::cref(api)), Protocol::ollama});
  };
  add("POST", "/api/chat", chat);
  add("POST", "/api/generate", generate);
  add("POST", "/api/embed", embed);
  add("POST", "/api/embeddings", embed_one);
  add("GET", "/api/tags", list_models);
  add("GET", "/api/ps", list_loaded_models);
  add("POST", "/api/show", show_model);
  add("POST", "/api/pull", pull_model);
  add("GET", "/api/version", version);
  for (const char* path : {"/api/create", "/api/copy", "/api/push"}) add("POST", path, refuse_change);
  add("DELETE", "/api/delete", refuse_change);
}

}  // namespace myna::server::ollama
