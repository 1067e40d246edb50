#include "server/ollama/duration.h"

#include <algorithm>
#include <array>
#include <charconv>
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
    // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): it is given the size too.
    const auto [end, error] = std::from_chars(text.data(), text.data() + digits, count);
    const auto* unit =
        std::ranges::find_if(kUnits, [&](Unit one) { return text.substr(digits).starts_with(one.first); });
    if (error != std::errc() || end != text.data() + digits || unit == kUnits.end()) return std::nullopt;
    seconds += count * unit->second;
    text.remove_prefix(digits + unit->first.size());
  } while (!text.empty());
  return sign * seconds;
}

}  // namespace myna::server::ollama
