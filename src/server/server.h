#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <string>

#include "runtime/runtime.h"
#include "server/http/http_server.h"
#include "server/metrics.h"
#include "server/routes/api.h"
#include "server/wyoming/server.h"

namespace myna::server {

struct ServerOptions {
  HttpOptions http;
  wyoming::Address wyoming;
  ApiOptions api;
  std::function<void(const FinishedRequest&)> log;  // May be empty.
};

// OpenAI's API, the web page and Wyoming, over a runtime that outlives it. It listens from its construction on.
class Server {
 public:
  Server(Runtime& runtime, const ServerOptions& options);
  ~Server();

  std::string url() const { return http_.url(); }
  std::string wyoming_url() const { return wyoming_ ? wyoming_->url() : ""; }
  bool drain(std::chrono::milliseconds patience);  // As HttpServer's.

 private:
  Routes make_routes();
  std::function<void(const FinishedRequest&)> reporter(const ServerOptions& options);

  Metrics metrics_;
  std::unique_ptr<llama::State> llama_;
  Api api_;
  std::unique_ptr<wyoming::Server> wyoming_;  // May be null. It starts first, while no job uses the models.
  HttpServer http_;
};

}  // namespace myna::server
