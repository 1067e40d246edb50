#pragma once

#include <span>

#include "ops/vulkan/driver/recordings.h"

namespace myna::vulkan {

// Times one submission's dispatches for `myna_vulkan_profile`.
class Stopwatch {
 public:
  static bool is_wanted();

  Stopwatch(Context& context, std::span<const Dispatch> dispatches);

  VkQueryPool times() const { return times_.get(); }  // For a stamp before the first dispatch, and one after each.
  void read() const;

 private:
  Context& context_;
  std::span<const Dispatch> dispatches_;
  Owned<VkQueryPool> times_;
};

}  // namespace myna::vulkan
