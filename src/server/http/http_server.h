#pragma once

#include <chrono>
#include <cstddef>
#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "server/http/access.h"
#include "server/http/routes.h"

namespace myna::server {

struct HttpOptions {
  std::string host = "127.0.0.1";
  int port = 8080;                                 // 0: any that is free.
  std::filesystem::path socket;                    // A Unix socket, in place of the host and port.
  std::filesystem::path certificate, private_key;  // For TLS.
  AccessPolicy access;
  bool answers_every_preflight = false;  // With 200, as llama-server does. Only its headers then let a page go on.

  int max_connections = 256;
  std::size_t max_body = std::size_t{16} << 20;  // Of JSON, or of a form without its file.
  std::size_t max_upload = std::size_t{512} << 20;
  std::size_t max_total_upload = std::size_t{2048} << 20;  // Of all the bodies and uploads that are held at once.
  std::chrono::milliseconds client_timeout{30'000};        // For a request's headers, and for any wait on the client.
  std::chrono::milliseconds request_timeout{3'600'000};
};

struct FinishedRequest {
  std::string_view method, route;  // Those of the Route, never a client's text. Empty if none matched.
  int status = 0;                  // 499 if the client left first.
  double seconds = 0;
};

// Serves routes on a thread for each connection.
class HttpServer {
 public:
  // Listens from now on. Throws if it cannot. `report` is called on the request's thread.
  HttpServer(HttpOptions options, Routes routes, std::function<void(const FinishedRequest&)> report);
  ~HttpServer();

  std::string url() const;

  // Refuses new requests, gives the others this long, and then ends every connection. False if a handler is stuck, as
  // in a download: destroying the server would then wait for it.
  bool drain(std::chrono::milliseconds patience);

 private:
  class Listener;
  std::unique_ptr<Listener> listener_;
};

}  // namespace myna::server
