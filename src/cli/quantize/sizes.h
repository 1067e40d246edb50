#pragma once

#include <cmath>
#include <cstdint>
#include <string>

#include "cli/flags.h"
#include "core/ascii.h"
#include "text/utf8.h"

namespace myna::cli {

// Bytes, from "4096", "500M" or "1.5GB". The units are powers of 1000.
inline std::int64_t parse_size(std::string_view text) {
  std::string number = lower_case(text);
  if (number.ends_with('b')) number.pop_back();
  const std::size_t unit = number.empty() ? std::string::npos : std::string_view("kmgt").find(number.back());
  if (unit != std::string::npos) number.pop_back();
  const double factor = unit == std::string::npos ? 1 : std::pow(1000, unit + 1);
  try {
    return std::llround(factor * parse_value(rule::Range{1 / factor, 1e15 / factor}, trim(number)));
  } catch (const UsageError&) {
    throw UsageError(fmt::format("expected a size such as 500M or 1.5GB, found '{}'", text));
  }
}

}  // namespace myna::cli
