#pragma once

#include <chrono>
#include <cstddef>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>

#include "server/http/routes.h"

namespace myna::server::realtime {

// Short-lived keys that open Realtime sessions and nothing else, for clients that must not hold an API key. They are
// kept in memory alone. Any thread may use it.
class ClientSecrets {
 public:
  // For each owner, so that none can crowd out another.
  static constexpr std::size_t kMostSecrets = 1024;
  static constexpr std::size_t kMostBytes = 16 << 20;  // Of their settings.

  // Throws an ApiError if the owner has too many that have not expired.
  std::string issue(Grant grant, std::chrono::seconds lifetime);

  // Empty for a key of any other kind. Throws an ApiError for a secret that is unknown or has expired.
  std::optional<Grant> redeem(std::string_view key);

 private:
  using Clock = std::chrono::steady_clock;

  struct Entry {
    Grant grant;
    Clock::time_point expiry;
  };

  std::mutex mutex_;
  std::map<std::string, Entry> entries_;  // By a hash, so that the time of a search tells nothing of a secret.
};

}  // namespace myna::server::realtime
