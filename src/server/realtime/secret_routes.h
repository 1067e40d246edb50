#pragma once

#include <memory>

#include "runtime/runtime.h"
#include "server/http/routes.h"
#include "server/realtime/client_secrets.h"

namespace myna::server::realtime {

// POST /v1/realtime/client_secrets, and the beta's /sessions and /transcription_sessions. A secret's settings are its
// session, as JSON.
void add_secret_routes(Routes& routes, Runtime& runtime, const std::shared_ptr<ClientSecrets>& secrets);

}  // namespace myna::server::realtime
