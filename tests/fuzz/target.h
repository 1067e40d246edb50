#pragma once

#include <fmt/format.h>

#include <cstdlib>
#include <string_view>
#include <utility>

#include "core/error.h"

namespace myna::fuzz {

// Each program defines this. Any exception that leaves it is a finding.
void try_input(std::string_view input);

inline void check(bool holds, std::string_view promise) {
  if (holds) return;
  fmt::print(stderr, "broken promise: {}\n", promise);
  std::abort();
}

// Takes the text before the first § off `input`, or all of it. This is how one input holds several.
inline std::string_view take_part(std::string_view& input) {
  constexpr std::string_view kSeparator = "§";
  const std::size_t end = input.find(kSeparator);
  if (end == std::string_view::npos) return std::exchange(input, "");
  return std::exchange(input, input.substr(end + kSeparator.size())).substr(0, end);
}

// Whether `work` ran to its end, and did not refuse its input in the one way that it may.
template <class Work>
bool succeeds(const Work& work) {
  try {
    work();
    return true;
  } catch (const Error& error) {
    check(*error.what() != '\0', "an error has a message");
    return false;
  }
}

}  // namespace myna::fuzz
