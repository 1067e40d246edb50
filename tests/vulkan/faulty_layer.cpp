// A Vulkan layer that makes any device fail on demand. MYNA_VULKAN_FAULTS names a folder, in which these files count:
//
//   lost       Submissions say that the device is lost.
//   dropped    Submissions succeed and signal their semaphores, but run nothing.
//   full       No more memory can be allocated.
//   discrete   The device calls itself a separate card. This is read when the process first looks for devices.
//   recorded   If it exists, it grows by a byte whenever a command buffer is recorded.

#include <vulkan/vk_layer.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <string_view>
#include <vector>

namespace {

PFN_vkGetInstanceProcAddr next_of_instance = nullptr;
PFN_vkGetDeviceProcAddr next_of_device = nullptr;
VkInstance the_instance = VK_NULL_HANDLE;
VkDevice latest_device = VK_NULL_HANDLE;
PFN_vkGetPhysicalDeviceProperties next_get_properties = nullptr;  // Asked for later, it would be this layer's own.

#define NEXT_OF_INSTANCE(name) reinterpret_cast<PFN_##name>(next_of_instance(the_instance, #name))
#define NEXT_OF_DEVICE(name) reinterpret_cast<PFN_##name>(next_of_device(latest_device, #name))

std::filesystem::path file_of(std::string_view fault) {
  return std::filesystem::path(std::getenv("MYNA_VULKAN_FAULTS")) / fault;
}

// The loader's link to the next layer, which is then passed on.
template <class Link>
auto* take_link(const void* chain, VkStructureType type) {
  const auto as_link = [](const void* item) { return const_cast<Link*>(static_cast<const Link*>(item)); };
  Link* link = as_link(chain);
  while (link->sType != type || link->function != VK_LAYER_LINK_INFO) link = as_link(link->pNext);
  auto* own = link->u.pLayerInfo;
  link->u.pLayerInfo = own->pNext;
  return own;
}

VkResult create_instance(const VkInstanceCreateInfo* info, const VkAllocationCallbacks* host, VkInstance* instance) {
  next_of_instance = take_link<VkLayerInstanceCreateInfo>(info->pNext, VK_STRUCTURE_TYPE_LOADER_INSTANCE_CREATE_INFO)
                         ->pfnNextGetInstanceProcAddr;
  const VkResult result = NEXT_OF_INSTANCE(vkCreateInstance)(info, host, instance);
  the_instance = *instance;
  if (result == VK_SUCCESS) next_get_properties = NEXT_OF_INSTANCE(vkGetPhysicalDeviceProperties);
  return result;
}

VkResult create_device(VkPhysicalDevice card, const VkDeviceCreateInfo* info, const VkAllocationCallbacks* host,
                       VkDevice* device) {
  next_of_device = take_link<VkLayerDeviceCreateInfo>(info->pNext, VK_STRUCTURE_TYPE_LOADER_DEVICE_CREATE_INFO)
                       ->pfnNextGetDeviceProcAddr;
  const VkResult result = NEXT_OF_INSTANCE(vkCreateDevice)(card, info, host, device);
  latest_device = *device;
  return result;
}

void get_properties(VkPhysicalDevice card, VkPhysicalDeviceProperties* properties) {
  next_get_properties(card, properties);
  if (exists(file_of("discrete"))) properties->deviceType = VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU;
}

VkResult submit(VkQueue queue, std::uint32_t count, const VkSubmitInfo* submissions, VkFence fence) {
  if (exists(file_of("lost"))) return VK_ERROR_DEVICE_LOST;
  std::vector passed(submissions, submissions + count);
  if (exists(file_of("dropped"))) {
    for (VkSubmitInfo& submission : passed) submission.commandBufferCount = 0;
  }
  return NEXT_OF_DEVICE(vkQueueSubmit)(queue, count, passed.data(), fence);
}

VkResult allocate(VkDevice device, const VkMemoryAllocateInfo* info, const VkAllocationCallbacks* host,
                  VkDeviceMemory* memory) {
  return exists(file_of("full")) ? VK_ERROR_OUT_OF_DEVICE_MEMORY
                                 : NEXT_OF_DEVICE(vkAllocateMemory)(device, info, host, memory);
}

VkResult end_commands(VkCommandBuffer commands) {
  if (exists(file_of("recorded"))) std::ofstream(file_of("recorded"), std::ios::app) << '.';
  return NEXT_OF_DEVICE(vkEndCommandBuffer)(commands);
}

template <class Function>
PFN_vkVoidFunction erased(Function* function) {
  return reinterpret_cast<PFN_vkVoidFunction>(function);
}

}  // namespace

extern "C" [[gnu::visibility("default")]] PFN_vkVoidFunction find_device_function(VkDevice device, const char* wanted) {
  const std::string_view name = wanted;
  if (name == "vkGetDeviceProcAddr") return erased(find_device_function);
  if (name == "vkQueueSubmit") return erased(submit);
  if (name == "vkAllocateMemory") return erased(allocate);
  if (name == "vkEndCommandBuffer") return erased(end_commands);
  return next_of_device(device, wanted);
}

extern "C" [[gnu::visibility("default")]] PFN_vkVoidFunction find_instance_function(VkInstance instance,
                                                                                    const char* wanted) {
  const std::string_view name = wanted;
  if (name == "vkGetInstanceProcAddr") return erased(find_instance_function);
  if (name == "vkCreateInstance") return erased(create_instance);
  if (name == "vkCreateDevice") return erased(create_device);
  if (name == "vkGetPhysicalDeviceProperties") return erased(get_properties);
  return next_of_instance == nullptr ? nullptr : next_of_instance(instance, wanted);
}
