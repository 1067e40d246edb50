#pragma once

#include <chrono>
#include <functional>
#include <string>

#include "runtime/runtime.h"
#include "server/http/http_server.h"
#include "server/metrics.h"
#include "server/routes/api.h"

namespace myna::server {

struct ServerOptions {
  HttpOptions http;
  ApiOptions api;
  std::function<void(const FinishedRequest&)> log;  // May be empty.
};

// OpenAI's API and the web page, over a runtime that outlives it. It listens from its construction on.
class Server {
 public:
  Server(Runtime& runtime, const ServerOptions& options);

  std::string url() const { return http_.url(); }
  bool drain(std::chrono::milliseconds patience) { return http_.drain(patience); }  // As HttpServer's.

 private:
  Routes make_routes();

  Metrics metrics_;
  Api api_;
  HttpServer http_;
};

}  // namespace myna::server
