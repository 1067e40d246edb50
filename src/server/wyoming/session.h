#pragma once

#include <functional>

#include "server/http/http_server.h"
#include "server/http/tcp_server.h"
#include "server/routes/api.h"
#include "server/wyoming/services.h"

namespace myna::server::wyoming {

// What all connections share.
struct Context {
  const Api& api;
  Services services;
  Clock::duration client_timeout, request_timeout;
  std::function<void(const FinishedRequest&)> report;
};

// Answers a client's requests in turn, until it leaves or one fails. A failure is told in an `error` event.
void converse(const Context& context, const TcpClient& client);

}  // namespace myna::server::wyoming
