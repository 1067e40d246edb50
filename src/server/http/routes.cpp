#include "server/http/routes.h"

namespace myna::server {

WarningSink Request::warning_sink() const {
  return [this](std::string_view line) {
    constexpr std::size_t kMostWarnings = 20;
    if (warnings.size() < kMostWarnings) {
      warnings.emplace_back(line);
    } else if (warnings.size() == kMostWarnings) {
      warnings.emplace_back("there were more warnings than these");
    }
  };
}

}  // namespace myna::server
