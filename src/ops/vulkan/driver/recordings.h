#pragma once

#include <array>
#include <cstdint>
#include <list>
#include <span>
#include <vector>

#include "ops/vulkan/driver/context.h"

namespace myna::vulkan {

// Workgroups. A device may allow only 65,535 in each dimension.
struct Grid {
  // So many, or a few more, in the first two dimensions.
  static Grid folded(std::int64_t count, int z = 1) {
    const std::int64_t rows = std::max<std::int64_t>(1, divide_up<std::int64_t>(count, 65535));
    return {static_cast<int>(divide_up(count, rows)), static_cast<int>(rows), z};
  }

  int x = 1, y = 1, z = 1;
};

enum class Order : std::uint32_t {
  after,   // It sees all that earlier dispatches wrote.
  beside,  // It may overlap the dispatches since the last that came after.
};

struct Dispatch {
  VkPipeline pipeline = VK_NULL_HANDLE;
  Grid grid;
  Order order = Order::after;
  std::array<std::byte, kArgumentBytes> arguments{};
};

// Runs lists of dispatches. It keeps the latest command buffers, so a list that comes again is only submitted again.
class Recordings {
 public:
  explicit Recordings(Context& context);

  // Returns at once. Submissions are numbered from 1.
  void submit(const std::vector<Dispatch>& dispatches);
  std::uint64_t submitted() const { return submitted_; }
  void wait_for(std::uint64_t submission);  // Throws DeviceReset unless it and all before it ran to their ends.

 private:
  struct Recording {
    Recording(VkDevice device, VkCommandBuffer buffer);

    std::vector<Dispatch> dispatches;
    VkCommandBuffer commands;
    Owned<VkEvent> ran;  // The last command sets it.
    std::uint64_t submission = 0;
  };

  Recording& idle_recording_for(std::span<const Dispatch> dispatches);
  void record(std::span<const Dispatch> dispatches, const Recording& recording, VkQueryPool times) const;

  Context& context_;
  Owned<VkCommandPool> pool_;
  Owned<VkSemaphore> done_;
  std::list<Recording> recordings_;  // The latest is first.
  std::uint64_t submitted_ = 0, confirmed_ = 0;
};

}  // namespace myna::vulkan
