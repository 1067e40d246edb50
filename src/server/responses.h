#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "server/http/routes.h"
#include "server/json.h"

namespace myna::server {

Response json_response(const Json& body);

// A JSON answer or a stream's last event, with the field "warnings" if the request has met any.
Json with_warnings(Json object, const Request& request);

std::int64_t unix_time();
std::string utc_text(std::chrono::system_clock::time_point time);  // As RFC 3339 has it.

// Server-sent events, or for Ollama a line of JSON for each event.
class EventStream {
 public:
  EventStream(const Write& write, std::chrono::milliseconds keep_alive, Protocol protocol)
      : write_(write), keep_alive_(keep_alive), protocol_(protocol) {}

  void send(const Json& event) { send_line(to_text(event)); }
  void send_named(const Json& event);  // Its name is its field "type".
  void send_line(std::string_view data, std::string_view name = {});

  // Sends what clients skip if nothing has gone out for a while, so that no proxy or client gives up.
  void keep_alive();

 private:
  void write(std::string_view text);

  const Write& write_;
  std::chrono::milliseconds keep_alive_;
  Protocol protocol_;
  std::chrono::steady_clock::time_point last_write_ = std::chrono::steady_clock::now();
};

// What `send_all` throws becomes a last event, since the status has been sent by then.
Response event_response(std::chrono::milliseconds keep_alive, std::function<void(EventStream&)> send_all,
                        Protocol protocol = Protocol::openai);

}  // namespace myna::server
