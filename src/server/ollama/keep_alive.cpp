#include "server/ollama/keep_alive.h"

#include <chrono>

#include "server/ollama/duration.h"

namespace myna::server::ollama {

KeepAlive::KeepAlive(const Field& fields) {
  const Field given = fields["keep_alive"];
  if (!given) return;
  if (given.json().is_number()) seconds_ = given.json().get<double>();
  if (given.json().is_string()) seconds_ = parse_duration(given.text());
  given.expect(seconds_.has_value(), "a number of seconds, or a duration such as \"5m\",");
}

void KeepAlive::apply(Runtime& runtime, const ModelSpec& model) const {
  constexpr double kYear = 365 * 24 * 3600;
  if (!seconds_) return;
  if (unloads()) return runtime.unload(model);
  const std::chrono::duration<double> idle_time(*seconds_ < 0 || *seconds_ > kYear ? 0 : *seconds_);
  runtime.set_idle_time(model, std::chrono::ceil<std::chrono::milliseconds>(idle_time));
}

}  // namespace myna::server::ollama
