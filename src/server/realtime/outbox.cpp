#include "server/realtime/outbox.h"

#include <utility>

#include "core/random_id.h"
#include "server/api_error.h"

namespace myna::server::realtime {

void Outbox::send(std::string_view type, const Json& fields) {
  Json event{{"type", type}, {"event_id", random_id("event_")}};
  event.update(fields);
  const std::optional<Json> sent = dialect_ == Dialect::beta ? event_in_beta(std::move(event)) : std::move(event);
  if (!sent) return;
  std::string text = to_text(*sent);
  bytes_ += text.size();
  events_.push(std::move(text));
}

void Outbox::send_error(const std::exception_ptr& failure, const Json& client_event_id) {
  Json fields = Json::parse(ApiError::from(failure).json(Protocol::openai));
  fields["error"]["event_id"] = client_event_id;
  send("error", fields);
}

std::optional<std::string> Outbox::take(const std::function<void()>& on_room) {
  while (!events_.ended()) {
    std::optional<std::string> text = events_.take(std::chrono::minutes(1));
    if (!text) continue;
    if (bytes_.fetch_sub(text->size()) >= kFullBytes) on_room();
    return text;
  }
  return std::nullopt;
}

}  // namespace myna::server::realtime
