#include "server/ollama/keep_alive.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <chrono>
#include <utility>

namespace myna::server::ollama {

std::optional<double> parse_duration(std::string_view text) {
  using Unit = std::pair<std::string_view, double>;
  // "ms" comes before "m", which it begins with.
  static constexpr auto kUnits =
      std::to_array<Unit>({{"ns", 1e-9}, {"us", 1e-6}, {"µs", 1e-6}, {"ms", 1e-3}, {"s", 1}, {"m", 60}, {"h", 3600}});
  const double sign = text.starts_with('-') ? -1 : 1;
  if (text.starts_with('-') || text.starts_with('+')) text.remove_prefix(1);
  if (text == "0") return 0;
  double seconds = 0;
  do {
    const std::size_t digits = std::min(text.find_first_not_of(".0123456789"), text.size());
    double count = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + digits, count);
    const auto* unit =
        std::ranges::find_if(kUnits, [&](Unit one) { return text.substr(digits).starts_with(one.first); });
    if (error != std::errc() || end != text.data() + digits || unit == kUnits.end()) return std::nullopt;
    seconds += count * unit->second;
    text.remove_prefix(digits + unit->first.size());
  } while (!text.empty());
  return sign * seconds;
}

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
