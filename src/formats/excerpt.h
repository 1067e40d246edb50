#pragma once

#include <fmt/format.h>

#include <string>
#include <string_view>

namespace myna {

// Untrusted text made fit for an error message: quoted, short, and free of control characters.
inline std::string excerpt(std::string_view text) {
  constexpr std::size_t kMaxBytes = 100;
  return fmt::format("{:?}{}", text.substr(0, kMaxBytes), text.size() > kMaxBytes ? "..." : "");
}

}  // namespace myna
