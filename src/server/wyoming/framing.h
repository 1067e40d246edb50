#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "server/json.h"

// On the wire an event is a line of JSON. That may give the lengths of two parts that follow: more JSON, which is
// merged into the line's own data, and a payload.
namespace myna::server::wyoming {

struct Event {
  bool operator==(const Event&) const = default;

  std::string type;
  Json data = Json::object();
  std::string payload;
};

std::string framed(const Event& event);

// Cuts an untrusted stream into events. How the stream is cut into pushes makes no difference.
class EventReader {
 public:
  static constexpr std::size_t kLongestJson = 1 << 20;     // Of the line, and of the data that follow it.
  static constexpr std::size_t kLongestPayload = 4 << 20;  // Two minutes of speech.

  void push(std::string_view bytes);

  // Empty until a whole one has come. After an Error, the place of the next is unknown.
  std::optional<Event> take();

 private:
  struct Header {
    Event event;
    std::size_t data_length = 0, payload_length = 0;
  };

  static Header read_header(std::string_view line);
  std::string_view unread() const { return std::string_view(bytes_).substr(read_); }

  std::string bytes_;
  std::size_t read_ = 0;
  std::size_t searched_ = 0;  // Unread bytes that are known to hold no line's end.
  std::optional<Header> header_;
};

}  // namespace myna::server::wyoming
