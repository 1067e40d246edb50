#include "server/responses.h"

#include <fmt/chrono.h>
#include <fmt/format.h>

#include <ctime>
#include <utility>

#include "server/api_error.h"

namespace myna::server {

Response json_response(const Json& body) { return {.content_type = "application/json", .body = to_text(body)}; }

Json with_warnings(Json object, const Request& request) {
  if (!request.warnings.empty()) object["warnings"] = request.warnings;
  return object;
}

std::int64_t unix_time() { return std::time(nullptr); }

std::string utc_text(std::chrono::system_clock::time_point time) {
  const auto whole = std::chrono::floor<std::chrono::seconds>(time);
  return fmt::format("{:%FT%T}.{:06}Z", fmt::gmtime(std::chrono::system_clock::to_time_t(whole)),
                     (time - whole) / std::chrono::microseconds(1));
}

void EventStream::send_named(const Json& event) {
  send_line(to_text(event), event.at("type").get_ref<const std::string&>());
}

void EventStream::send_line(std::string_view data, std::string_view name) {
  if (protocol_ == Protocol::ollama) return write(fmt::format("{}\n", data));
  write(name.empty() ? fmt::format("data: {}\n\n", data) : fmt::format("event: {}\ndata: {}\n\n", name, data));
}

// Ollama's clients fail on an empty line, but JSON may begin with spaces.
void EventStream::keep_alive() {
  if (std::chrono::steady_clock::now() - last_write_ < keep_alive_) return;
  write(protocol_ == Protocol::ollama ? " " : ": keep-alive\n\n");
}

void EventStream::write(std::string_view text) {
  write_(text);
  last_write_ = std::chrono::steady_clock::now();
}

Response event_response(std::chrono::milliseconds keep_alive, std::function<void(EventStream&)> send_all,
                        Protocol protocol) {
  return {.content_type = protocol == Protocol::ollama ? "application/x-ndjson" : "text/event-stream",
          .headers = {{"Cache-Control", "no-cache"}, {"X-Accel-Buffering", "no"}},  // The second is for nginx.
          .stream = [keep_alive, protocol, send_all = std::move(send_all)](const Write& write) {
            EventStream events(write, keep_alive, protocol);
            try {
              send_all(events);
            } catch (const std::exception&) {
              const ApiError error = ApiError::from(std::current_exception());
              if (error.status == ApiError::client_left().status) throw;
              events.send_line(error.json(protocol), protocol == Protocol::anthropic ? "error" : "");
            }
          }};
}

}  // namespace myna::server
