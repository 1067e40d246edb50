#pragma once
#include <fmt/core.h>
#include <cstdlib>
namespace myna {
inline double knob(const char* name, double value) {
  const char* s = std::getenv(name);
  return s ? std::atof(s) : value;
}
}  // namespace myna
