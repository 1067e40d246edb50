#include "ops/vulkan/driver/allocator.h"

#define VMA_IMPLEMENTATION
#define VMA_STATIC_VULKAN_FUNCTIONS 0
#define VMA_STATS_STRING_ENABLED 0
#define VMA_VULKAN_VERSION 1002000
#include <algorithm>
#include <array>
#include <bit>
#include <cstdio>

#if __has_include(<vma/vk_mem_alloc.h>)
#include <vma/vk_mem_alloc.h>
#else
#include <vk_mem_alloc.h>
#endif

#include "ops/device.h"

namespace myna::vulkan {
namespace {

constexpr std::size_t kAlignment = 256;

std::size_t mebibytes(std::size_t bytes) { return divide_up(bytes, std::size_t{1} << 20); }

}  // namespace

Allocator::Allocator(const Card& card, VkDevice device) : card_(card), device_(device) {
  const VmaVulkanFunctions functions{api().vkGetInstanceProcAddr, api().vkGetDeviceProcAddr};
  VmaAllocatorCreateInfo info{.flags = VMA_ALLOCATOR_CREATE_BUFFER_DEVICE_ADDRESS_BIT,
                              .physicalDevice = card.handle,
                              .device = device,
                              .pVulkanFunctions = &functions,
                              .instance = instance(),
                              .vulkanApiVersion = VK_API_VERSION_1_2};
  if (card.has_budget) info.flags |= VMA_ALLOCATOR_CREATE_EXT_MEMORY_BUDGET_BIT;
  check(vmaCreateAllocator(&info, &allocator_));
}

Allocator::~Allocator() { vmaDestroyAllocator(allocator_); }

Allocation Allocator::allocate(std::size_t bytes, Place place) const {
  if (bytes > card_.largest_allocation) {
    throw OutOfDeviceMemory(fmt::format("the GPU is out of memory: {} MiB are needed in one piece, and it gives {}",
                                        mebibytes(bytes), card_.largest_allocation >> 20));
  }
  const VkBufferCreateInfo buffer{
      .sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
      .size = std::max(bytes, kAlignment),
      .usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT};
  // Past its budget, a separate card would fall back on the host's memory, and become many times slower.
  VmaAllocationCreateInfo wanted{.flags = VMA_ALLOCATION_CREATE_WITHIN_BUDGET_BIT,
                                 .usage = VMA_MEMORY_USAGE_AUTO_PREFER_DEVICE};
  if (!shares_host_memory()) wanted.requiredFlags = VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT;
  if (place == Place::host) {
    wanted = {.flags = VMA_ALLOCATION_CREATE_HOST_ACCESS_RANDOM_BIT | VMA_ALLOCATION_CREATE_MAPPED_BIT |
                       VMA_ALLOCATION_CREATE_DEDICATED_MEMORY_BIT,
              .usage = VMA_MEMORY_USAGE_AUTO_PREFER_HOST,
              .requiredFlags = VK_MEMORY_PROPERTY_HOST_COHERENT_BIT};
  }

  Allocation made;
  VmaAllocationInfo details{};
  const VkResult result =
      vmaCreateBufferWithAlignment(allocator_, &buffer, &wanted, kAlignment, &made.buffer, &made.memory, &details);
  if (result == VK_ERROR_OUT_OF_DEVICE_MEMORY)
    throw OutOfDeviceMemory(fmt::format("the GPU is out of memory: {} MiB more are needed", mebibytes(bytes)));
  check(result);
  const VkBufferDeviceAddressInfo asked{.sType = VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO, .buffer = made.buffer};
  made.address = std::bit_cast<std::byte*>(api().vkGetBufferDeviceAddress(device_, &asked));
  made.mapped = static_cast<std::byte*>(details.pMappedData);
  return made;
}

void Allocator::free(const Allocation& allocation) const {
  vmaDestroyBuffer(allocator_, allocation.buffer, allocation.memory);
}

std::size_t Allocator::free_memory() const {
  const VkPhysicalDeviceMemoryProperties* memory = nullptr;
  vmaGetMemoryProperties(allocator_, &memory);
  vmaSetCurrentFrameIndex(allocator_, 0);  // This asks the driver for the budgets again.
  std::array<VmaBudget, VK_MAX_MEMORY_HEAPS> budgets{};
  vmaGetHeapBudgets(allocator_, budgets.data());
  std::size_t of_device = 0, of_all = 0;
  for (std::uint32_t heap = 0; heap < memory->memoryHeapCount; ++heap) {
    const auto& [statistics, usage, budget] = budgets[heap];
    const std::size_t room = budget - std::min(usage, budget) + statistics.blockBytes - statistics.allocationBytes;
    if (memory->memoryHeaps[heap].flags & VK_MEMORY_HEAP_DEVICE_LOCAL_BIT) of_device = std::max(of_device, room);
    of_all += room;
  }
  return shares_host_memory() ? std::min(of_all, free_host_memory()) : of_device;
}

}  // namespace myna::vulkan
