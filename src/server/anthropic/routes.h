#pragma once

#include "server/routes/api.h"

// Anthropic's Messages API.
namespace myna::server::anthropic {

void add_routes(Routes& routes, const Api& api);

// These share their paths with OpenAI's routes, which pass on the requests that are in Anthropic's protocol.
Response list_models(const Api& api, const Request& request);
Response describe_model(const Api& api, const Request& request);

}  // namespace myna::server::anthropic
