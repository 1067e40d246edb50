#pragma once

#include "server/routes/api.h"

// OpenAI's Responses API.
namespace myna::server::responses_api {

void add_routes(Routes& routes, const Api& api);  // They share a store of responses, which lasts as long as they do.

}  // namespace myna::server::responses_api
