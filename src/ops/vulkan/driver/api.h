#pragma once

#include <vulkan/vulkan_core.h>

#include <cstdint>
#include <vector>

#include "core/shared_library.h"

namespace myna::vulkan {

// Throws OutOfDeviceMemory, DeviceReset or another error unless the call succeeded.
void check(VkResult result);

// The loader's functions. It is opened at run time, so that its absence is an ordinary error.
struct Api {
  SharedLibrary loader;

  MYNA_IMPORT(loader, vkAllocateCommandBuffers);
  MYNA_IMPORT(loader, vkBeginCommandBuffer);
  MYNA_IMPORT(loader, vkCmdBindPipeline);
  MYNA_IMPORT(loader, vkCmdDispatch);
  MYNA_IMPORT(loader, vkCmdPipelineBarrier);
  MYNA_IMPORT(loader, vkCmdPushConstants);
  MYNA_IMPORT(loader, vkCmdResetQueryPool);
  MYNA_IMPORT(loader, vkCmdSetEvent);
  MYNA_IMPORT(loader, vkCmdWriteTimestamp);
  MYNA_IMPORT(loader, vkCreateCommandPool);
  MYNA_IMPORT(loader, vkCreateComputePipelines);
  MYNA_IMPORT(loader, vkCreateDevice);
  MYNA_IMPORT(loader, vkCreateEvent);
  MYNA_IMPORT(loader, vkCreateInstance);
  MYNA_IMPORT(loader, vkCreatePipelineCache);
  MYNA_IMPORT(loader, vkCreatePipelineLayout);
  MYNA_IMPORT(loader, vkCreateQueryPool);
  MYNA_IMPORT(loader, vkCreateSemaphore);
  MYNA_IMPORT(loader, vkCreateShaderModule);
  MYNA_IMPORT(loader, vkDestroyCommandPool);
  MYNA_IMPORT(loader, vkDestroyDevice);
  MYNA_IMPORT(loader, vkDestroyEvent);
  MYNA_IMPORT(loader, vkDestroyPipeline);
  MYNA_IMPORT(loader, vkDestroyPipelineCache);
  MYNA_IMPORT(loader, vkDestroyPipelineLayout);
  MYNA_IMPORT(loader, vkDestroyQueryPool);
  MYNA_IMPORT(loader, vkDestroySemaphore);
  MYNA_IMPORT(loader, vkDestroyShaderModule);
  MYNA_IMPORT(loader, vkEndCommandBuffer);
  MYNA_IMPORT(loader, vkEnumerateDeviceExtensionProperties);
  MYNA_IMPORT(loader, vkEnumeratePhysicalDevices);
  MYNA_IMPORT(loader, vkGetBufferDeviceAddress);
  MYNA_IMPORT(loader, vkGetDeviceProcAddr);
  MYNA_IMPORT(loader, vkGetDeviceQueue);
  MYNA_IMPORT(loader, vkGetEventStatus);
  MYNA_IMPORT(loader, vkGetInstanceProcAddr);
  MYNA_IMPORT(loader, vkGetPhysicalDeviceFeatures2);
  MYNA_IMPORT(loader, vkGetPhysicalDeviceMemoryProperties);
  MYNA_IMPORT(loader, vkGetPhysicalDeviceProperties);
  MYNA_IMPORT(loader, vkGetPhysicalDeviceProperties2);
  MYNA_IMPORT(loader, vkGetPhysicalDeviceQueueFamilyProperties);
  MYNA_IMPORT(loader, vkGetPipelineCacheData);
  MYNA_IMPORT(loader, vkGetQueryPoolResults);
  MYNA_IMPORT(loader, vkGetSemaphoreCounterValue);
  MYNA_IMPORT(loader, vkQueueSubmit);
  MYNA_IMPORT(loader, vkResetEvent);
  MYNA_IMPORT(loader, vkWaitSemaphores);
};

// Both last until the process ends. The first throws if there is no loader, and the second is null without a driver.
const Api& api();
VkInstance instance();

// Calls one of the functions that first give a count and then fill an array.
template <class Item, class List>
std::vector<Item> listed(const List& list, const Item& blank = {}) {
  std::uint32_t count = 0;
  list(&count, nullptr);
  std::vector<Item> items(count, blank);
  list(&count, items.data());
  items.resize(count);
  return items;
}

// Owns an object of a device, which must outlive it.
template <class Handle>
class Owned {
 public:
  using Destroy = void (*)(VkDevice, Handle, const VkAllocationCallbacks*);

  template <class Info>
  Owned(VkDevice device, VkResult (*create)(VkDevice, const Info*, const VkAllocationCallbacks*, Handle*),
        Destroy destroy, const Info& info)
      : device_(device), destroy_(destroy) {
    check(create(device, &info, nullptr, &handle_));
  }
  Owned(const Owned&) = delete;
  Owned& operator=(const Owned&) = delete;
  ~Owned() { destroy_(device_, handle_, nullptr); }

  Handle get() const { return handle_; }

 private:
  VkDevice device_;
  Destroy destroy_;
  Handle handle_ = VK_NULL_HANDLE;
};

}  // namespace myna::vulkan
