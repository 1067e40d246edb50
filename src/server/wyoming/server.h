#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <string>
#include <utility>

#include "server/http/http_server.h"
#include "server/http/tcp_server.h"
#include "server/wyoming/session.h"

namespace myna::server::wyoming {

// The protocol has no authentication, so it has an address of its own.
struct Address {
  std::string host = "127.0.0.1";
  std::optional<int> port;  // With none it is not served. 0: any that is free.
};

// Wyoming, Home Assistant's protocol for speech to text and text to speech. It has the limits and timeouts of HTTP.
class Server {
 public:
  // Loads the models, and then listens.
  Server(const Api& api, const Address& address, const HttpOptions& limits,
         std::function<void(const FinishedRequest&)> report)
      : context_{api, Services(api.runtime), limits.client_timeout, limits.request_timeout, std::move(report)},
        tcp_({address.host, address.port.value(), limits.max_connections, limits.client_timeout},
             [this](const TcpClient& client) { converse(context_, client); }) {}

  const std::string& url() const { return tcp_.url(); }
  bool drain(std::chrono::milliseconds patience) { return tcp_.drain(patience); }  // As HttpServer's.

 private:
  Context context_;
  TcpServer tcp_;
};

}  // namespace myna::server::wyoming
