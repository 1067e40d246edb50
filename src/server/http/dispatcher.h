#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "server/api_error.h"
#include "server/http/http_server.h"

namespace myna::server {

// What is known of a request before its body. A header that is missing is empty.
struct RequestHead {
  std::string method, path;
  std::string host, origin, authorization, subprotocols;
  std::size_t content_length = 0;
  bool is_form = false;
  bool is_upgrade = false;
};

// The route that takes a request.
struct Destination {
  const Route* route = nullptr;  // Null for a WebSocket.
  std::string_view path;         // The route's own.
  std::string rest;
};

// Both throw an ApiError if the request goes no further.
Destination find_destination(const Routes& routes, const RequestHead& head);
void check_size(const HttpOptions& options, const Route& route, const RequestHead& head);

// Takes a body as it arrives, within the limits.
class BodyReader {
 public:
  BodyReader(const HttpOptions& options, const Route& route, Request& request)
      : options_(options), route_(route), request_(request) {}

  void begin_part(const std::string& name);
  void append(std::string_view bytes);

 private:
  const HttpOptions& options_;
  const Route& route_;
  Request& request_;
  std::size_t bytes_in_memory_ = 0;
  std::size_t bytes_in_file_ = 0;
  bool is_in_upload_ = false;
};

Response error_response(const ApiError& error);

}  // namespace myna::server
