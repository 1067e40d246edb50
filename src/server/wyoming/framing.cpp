#include "server/wyoming/framing.h"

#include <algorithm>
#include <utility>

#include "core/error.h"
#include "formats/client_json.h"

namespace myna::server::wyoming {
namespace {

Json read_object(std::string_view text) {
  Json object = parse_client_json(text);
  require(object.is_object(), "expected a JSON object, found {}", object.type_name());
  return object;
}

std::size_t read_length(Json& header, const char* key, std::size_t most) {
  const Json& length = header[key];
  if (length.is_null()) return 0;
  require(length.is_number_unsigned() && length.get<std::size_t>() <= most,
          "expected a whole number from 0 to {} as an event's {}", most, key);
  return length.get<std::size_t>();
}

}  // namespace

// The data follow the line, since Python's clients read no line of more than 64 KiB.
std::string framed(const Event& event) {
  const auto text_of = [](const Json& value) { return value.dump(-1, ' ', false, Json::error_handler_t::replace); };
  const std::string data = event.data.empty() ? "" : text_of(event.data);
  Json header{{"type", event.type}};
  if (!data.empty()) header["data_length"] = data.size();
  if (!event.payload.empty()) header["payload_length"] = event.payload.size();
  return text_of(header) + '\n' + data + event.payload;
}

void EventReader::push(std::string_view bytes) {
  bytes_.erase(0, std::exchange(read_, 0));
  bytes_ += bytes;
}

std::optional<Event> EventReader::take() {
  if (!header_) {
    searched_ = std::min(unread().find('\n', searched_), unread().size());
    require(searched_ <= kLongestJson, "expected an event's first line to end within {} bytes", kLongestJson);
    if (searched_ == unread().size()) return std::nullopt;
    header_ = read_header(unread().substr(0, searched_));
    read_ += std::exchange(searched_, 0) + 1;
  }
  if (unread().size() < header_->data_length + header_->payload_length) return std::nullopt;

  auto [event, data_length, payload_length] = *std::exchange(header_, std::nullopt);
  if (data_length > 0) event.data.update(read_object(unread().substr(0, data_length)));
  event.payload = unread().substr(data_length, payload_length);
  read_ += data_length + payload_length;
  return std::move(event);
}

EventReader::Header EventReader::read_header(std::string_view line) {
  Json fields = read_object(line);
  require(fields["type"].is_string(), "expected a string as an event's type");
  Header header{.event = {.type = fields["type"]},
                .data_length = read_length(fields, "data_length", kLongestJson),
                .payload_length = read_length(fields, "payload_length", kLongestPayload)};
  Json& data = fields["data"];
  require(data.is_null() || data.is_object(), "expected an object as an event's data, found {}", data.type_name());
  if (data.is_object()) header.event.data = std::move(data);
  return header;
}

}  // namespace myna::server::wyoming
