#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "ops/gpu/module.h"
#include "ops/vulkan/driver/api.h"

namespace myna::vulkan {

// A cooperative product of F16 [m, k] and [k, n] into float32.
struct FragmentShape {
  int m = 0, n = 0, k = 0;
};

// A physical device, and what the shaders may use of it.
struct Card {
  VkPhysicalDevice handle = VK_NULL_HANDLE;
  VkPhysicalDeviceProperties properties{};
  GpuFacts facts;
  std::string lack;  // What it would need to run the shaders. Empty if it has everything.

  std::uint32_t queue_family = 0;
  std::size_t largest_allocation = 0;
  int processors = 32;  // Multiprocessors or compute units. Only some drivers tell.
  int lanes = 0;        // Of the subgroups that the shaders run in.
  bool controls_subgroups = false;
  bool must_ask_for_lanes = false;  // Otherwise it has no other size.
  bool has_integer_dot = false;
  bool keeps_subnormals = false;  // Of F16, in shaders that ask for it.
  bool has_budget = false;
  std::optional<FragmentShape> fragment;

  int shared_bytes() const { return static_cast<int>(properties.limits.maxComputeSharedMemorySize); }
};

// Separate cards come first, then integrated ones, and software last.
const std::vector<Card>& cards();

VkDevice create_device(const Card& card);

}  // namespace myna::vulkan
