#pragma once

#include <cstddef>

#include "ops/vulkan/driver/card.h"

VK_DEFINE_HANDLE(VmaAllocator)
VK_DEFINE_HANDLE(VmaAllocation)

namespace myna::vulkan {

struct Allocation {
  VkBuffer buffer = VK_NULL_HANDLE;
  VmaAllocation memory = VK_NULL_HANDLE;
  std::byte* address = nullptr;  // For shaders.
  std::byte* mapped = nullptr;   // For the host, if it is in the host's memory.
};

enum class Place : std::uint8_t { device, host };

// A device's memory, through the Vulkan Memory Allocator. Any thread may use it.
class Allocator {
 public:
  Allocator(const Card& card, VkDevice device);
  Allocator(const Allocator&) = delete;
  Allocator& operator=(const Allocator&) = delete;
  ~Allocator();

  Allocation allocate(std::size_t bytes, Place place) const;
  void free(const Allocation& allocation) const;
  std::size_t free_memory() const;

 private:
  bool shares_host_memory() const { return card_.facts.is_integrated || card_.facts.is_software; }

  const Card& card_;
  VkDevice device_;
  VmaAllocator allocator_ = VK_NULL_HANDLE;
};

}  // namespace myna::vulkan
