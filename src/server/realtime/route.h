#pragma once

#include "server/http/routes.h"

namespace myna {
class Runtime;
}

namespace myna::server {

// /v1/realtime: OpenAI's Realtime API over WebSocket, and the routes that give out client secrets for it.
void add_realtime_route(Routes& routes, Runtime& runtime);

}  // namespace myna::server
