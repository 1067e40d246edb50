#pragma once

#include "server/routes/api.h"

// Ollama's API.
namespace myna::server::ollama {

void add_routes(Routes& routes, const Api& api);

Response chat(const Api& api, const Request& request);
Response generate(const Api& api, const Request& request);

Response embed(const Api& api, const Request& request);
Response embed_one(const Api& api, const Request& request);  // The older /api/embeddings.

Response list_models(const Api& api, const Request& request);
Response list_loaded_models(const Api& api, const Request& request);
Response show_model(const Api& api, const Request& request);
Response pull_model(const Api& api, const Request& request);

}  // namespace myna::server::ollama
