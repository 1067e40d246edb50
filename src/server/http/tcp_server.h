#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <string>

#include "server/http/connection.h"

namespace myna::server {

struct TcpOptions {
  std::string host;
  int port = 0;  // 0: any that is free.
  int max_connections = 256;
  std::chrono::milliseconds client_timeout{30'000};
};

// A connection, for a protocol that is not HTTP.
struct TcpClient {
  Connection& connection;

  // Draining waits for the requests that have begun and not ended.
  std::function<void()> begin_request;  // Throws an ApiError if the server is stopping.
  std::function<void()> end_request;
  std::function<bool()> is_cut_off;  // The wait for them is over.
};

// Serves each connection on a thread of its own. Those past the limit are closed.
class TcpServer {
 public:
  TcpServer(const TcpOptions& options, std::function<void(const TcpClient&)> serve);  // Throws if it cannot listen.
  ~TcpServer();

  const std::string& url() const;
  bool drain(std::chrono::milliseconds patience);  // As HttpServer's.

 private:
  class Listener;
  std::unique_ptr<Listener> listener_;
};

}  // namespace myna::server
