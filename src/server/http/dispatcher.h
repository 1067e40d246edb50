#pragma once

#include <atomic>
#include <cstddef>
#include <span>
#include <string>
#include <string_view>

#include "server/api_error.h"
#include "server/http/http_server.h"

namespace myna::server {

// What is known of a request before its body. A header that is missing is empty.
struct RequestHead {
  std::string method, path;
  std::string host, origin, authorization, api_key, subprotocols;
  std::size_t content_length = 0;
  bool is_form = false;
  bool is_upgrade = false;
  bool wants_beta_realtime = false;
  bool has_anthropic_version = false;
};

// The route that takes a request.
struct Destination {
  const Route* route = nullptr;  // Null for a WebSocket.
  std::string_view path;         // The route's own.
  std::string rest;
  const SocketRoute* socket = nullptr;
};

// That of the route at the path. Anthropic shares paths with OpenAI, but its clients send a header of their own.
Protocol protocol_of(const Routes& routes, const RequestHead& head);

// Both throw an ApiError if the request goes no further.
Destination find_destination(const Routes& routes, const RequestHead& head);
void check_size(const HttpOptions& options, const Route& route, const RequestHead& head);

// One request's share of the bytes that all requests together may hold, in memory and in temporary files.
class UploadShare {
 public:
  UploadShare(std::atomic<std::size_t>& total, const HttpOptions& options) : total_(total), options_(options) {}
  UploadShare(const UploadShare&) = delete;
  UploadShare& operator=(const UploadShare&) = delete;
  ~UploadShare() { total_ -= counted_; }

  void grow_to(std::size_t bytes);  // Throws an ApiError if the server holds too much already.

 private:
  std::atomic<std::size_t>& total_;
  const HttpOptions& options_;
  std::size_t counted_ = 0;
};

// Takes a body as it arrives, within the limits.
class BodyReader {
 public:
  BodyReader(const HttpOptions& options, const Route& route, Request& request, UploadShare& share)
      : options_(options), route_(route), request_(request), share_(share) {}

  void begin_part(const std::string& name);
  void append(std::string_view bytes);

 private:
  const HttpOptions& options_;
  const Route& route_;
  Request& request_;
  UploadShare& share_;
  std::size_t bytes_in_memory_ = 0;
  std::size_t bytes_in_file_ = 0;
  bool is_in_upload_ = false;
};

Response error_response(const ApiError& error, Protocol protocol);

inline constexpr const char* kWarningsHeader = "Myna-Warnings";

// A JSON array of strings, in ASCII. It leaves out the warnings that would make it too long for a proxy.
std::string warnings_header(std::span<const std::string> warnings);

}  // namespace myna::server
