#include "text/schema/numbers.h"

#include <compare>
#include <utility>

#include "text/characters.h"
#include "text/schema/pattern.h"

namespace myna::schema {
namespace {

std::vector<char32_t> number_cuts() { return {'-', '.', '/', '0', '1', '2', '3', '4', '5', '6', '7', '8', '9', ':'}; }
int sign(int number) { return std::clamp(number, -1, 1); }

struct Decimal {
  explicit Decimal(std::string_view number) : is_negative(number.starts_with('-')) {
    number.remove_prefix(is_negative);
    whole = number.substr(0, number.find('.'));
    fraction = number.substr(std::min(whole.size() + 1, number.size()));
  }

  bool is_negative;
  std::string_view whole, fraction;
};

// How the digits read so far compare with a bound's.
struct Comparison {
  bool is_negative = false;
  bool in_fraction = false;
  int digits = 0;  // Of the part being read, as far as they matter.
  int order = 0;   // Of the magnitudes.

  auto operator<=>(const Comparison&) const = default;

  void read_digit(char digit, const Decimal& bound) {
    const std::string_view part = in_fraction ? bound.fraction : bound.whole;
    const int size = static_cast<int>(part.size());
    if (order == 0) order = sign(digit - (digits < size ? part[digits] : '0'));
    digits = std::min(digits + 1, size + 1);
    if (in_fraction && order != 0) digits = 0;
  }

  void end_whole_part(const Decimal& bound) {
    if (in_fraction) return;
    if (digits != std::ssize(bound.whole)) order = sign(digits - static_cast<int>(bound.whole.size()));
    in_fraction = true;
    digits = 0;
  }

  int result(const Decimal& bound) {
    if (is_negative != bound.is_negative) return is_negative ? -1 : 1;
    end_whole_part(bound);
    if (order == 0 && digits < std::ssize(bound.fraction)) order = -1;
    return is_negative ? -order : order;
  }
};

}  // namespace

const Language& plain_numbers(bool with_fractions) {
  constexpr std::string_view kInteger = R"(0|-?[1-9]\d{0,18})";
  constexpr std::string_view kFraction = R"(0\.0{1,15}|-?0\.0{0,15}[1-9]\d{0,14}|-?(?=.{3,16}$)[1-9]\d*\.\d+)";
  const auto language_of = [](const std::string& pattern) {
    Budget budget;
    return pattern_language(pattern, budget);
  };
  static const Language integers = language_of(fmt::format("^({})$", kInteger));
  static const Language numbers = language_of(fmt::format("^({}|{})$", kInteger, kFraction));
  return with_fractions ? numbers : integers;
}

Language numbers_within(const Bound& bound, Budget& budget) {
  const Decimal limit(bound.number);
  const auto step = [&](Comparison at, char32_t letter) -> std::optional<Comparison> {
    if (letter == '-') {
      at.is_negative = true;
    } else if (letter == '.') {
      at.end_whole_part(limit);
    } else if (characters::is_ascii_digit(letter)) {
      at.read_digit(static_cast<char>(letter), limit);
    } else {
      return std::nullopt;
    }
    return at;
  };
  const auto accepts = [&](Comparison at) {
    const int order = at.result(limit);
    return order == bound.side || (order == 0 && !bound.is_exclusive);
  };
  return explore(Comparison{}, number_cuts(), step, accepts, budget);
}

// With the divisor as an integer over 10^places, a multiple has no more places, and its digits leave no remainder.
Language multiples_of(const std::string& number, Budget& budget) {
  constexpr int kMaxDivisor = 10'000;
  const Decimal decimal(number);
  const int places = static_cast<int>(decimal.fraction.size());
  int divisor = 0;
  for (const char digit : std::string(decimal.whole) + std::string(decimal.fraction)) {
    divisor = 10 * divisor + (digit - '0');
    require(divisor <= kMaxDivisor, "the digits of {} are past the limit of {}", number, kMaxDivisor);
  }
  require(divisor > 0 && !decimal.is_negative, "expected a number above 0, found {}", number);

  using Progress = std::pair<int, int>;  // The remainder, and the places read or -1.
  const auto step = [&](Progress at, char32_t letter) -> std::optional<Progress> {
    const auto [remainder, read] = at;
    if (letter == '-') return at;
    if (letter == '.') return Progress{remainder, 0};
    if (!characters::is_ascii_digit(letter)) return std::nullopt;
    if (read == places) return letter == '0' ? std::optional(at) : std::nullopt;
    return Progress{(10 * remainder + static_cast<int>(letter - '0')) % divisor, read < 0 ? read : read + 1};
  };
  const auto accepts = [&](Progress at) {
    for (int place = std::max(at.second, 0); place < places; ++place) at.first = 10 * at.first % divisor;
    return at.first == 0;
  };
  return minimized(explore(Progress{0, -1}, number_cuts(), step, accepts, budget), budget);
}

}  // namespace myna::schema
