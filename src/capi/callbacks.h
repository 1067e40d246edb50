#pragma once

#include <chrono>
#include <string_view>

#include "hub/settings.h"
#include "myna.h"

namespace myna::capi {

// The longest that a waiting call goes without looking for a cancellation. Two of them make the header's 50 ms.
inline constexpr std::chrono::milliseconds kLongestWait{25};

// The callbacks of one call. Its methods throw if the caller cancels.
class Callbacks {
 public:
  explicit Callbacks(const myna_callbacks* given);

  void check();  // Cheap to call often: the caller is not asked every time.
  void progress(const char* stage, double fraction);
  void event(const myna_event& event) const;
  void warn(std::string_view line) const;

  void complete(const char* stage) const;  // The last progress of work that it is too late to cancel.

  HubSettings hub_settings();  // The environment's, reporting to these callbacks.

 private:
  myna_callbacks given_;
  std::chrono::steady_clock::time_point next_check_;
};

}  // namespace myna::capi
