#pragma once

#include "server/routes/api.h"

// llama-server's own routes.
namespace myna::server::llama {

// Call it once the other routes are there, since it gives some of them further paths. If the server stands in for
// llama-server, it also has them all answer as that does.
void add_routes(Routes& routes, const Api& api);

Response complete(const Api& api, const Request& request);
Response infill(const Api& api, const Request& request);
Response tokenize(const Api& api, const Request& request);
Response detokenize(const Api& api, const Request& request);
Response apply_template(const Api& api, const Request& request);
Response count_chat_tokens(const Api& api, const Request& request);

Response describe(const Api& api, const Request& request);  // /props
Response list_slots(const Api& api, const Request& request);
Response act_on_slot(const Api& api, const Request& request);  // Saves, restores or erases.
Response list_adapters(const Api& api, const Request& request);
Response scale_adapters(const Api& api, const Request& request);
Response report_metrics(const Api& api, const Request& request);

Response list_models(const Api& api, const Request& request);
Response load_model(const Api& api, const Request& request);
Response unload_model(const Api& api, const Request& request);

Response embed(const Api& api, const Request& request);

}  // namespace myna::server::llama
