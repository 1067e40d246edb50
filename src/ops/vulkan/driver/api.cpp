#include "ops/vulkan/driver/api.h"

#include "core/platform/libraries.h"
#include "ops/device.h"

namespace myna::vulkan {
namespace {

SharedLibrary open_loader() {
  const std::string name = library_file_name("vulkan", 1);
  try {
    return SharedLibrary(name);
  } catch (const Error&) {
    fail("Vulkan's loader, {}, is not installed; Debian and Ubuntu have it in libvulkan1", name);
  }
}

VkInstance create_instance() {
  const VkApplicationInfo application{
      .sType = VK_STRUCTURE_TYPE_APPLICATION_INFO, .pApplicationName = "Myna", .apiVersion = VK_API_VERSION_1_2};
  const VkInstanceCreateInfo info{.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO, .pApplicationInfo = &application};
  VkInstance created = VK_NULL_HANDLE;
  const VkResult result = api().vkCreateInstance(&info, nullptr, &created);
  if (result == VK_ERROR_INCOMPATIBLE_DRIVER) return VK_NULL_HANDLE;
  check(result);
  return created;
}

}  // namespace

void check(VkResult result) {
  if (result >= VK_SUCCESS) return;
  if (result == VK_ERROR_OUT_OF_DEVICE_MEMORY) throw OutOfDeviceMemory("the GPU is out of memory");
  if (result == VK_ERROR_OUT_OF_HOST_MEMORY) throw OutOfDeviceMemory("the GPU's driver is out of memory");
  if (result == VK_ERROR_DEVICE_LOST)
    throw DeviceReset("the GPU has failed or was reset, and its models must be loaded again");
  if (result == VK_ERROR_INITIALIZATION_FAILED) fail("the Vulkan driver could not start");
  throw std::runtime_error(fmt::format("Vulkan failed with the result {}", static_cast<int>(result)));
}

const Api& api() {
  static const Api functions{open_loader()};
  return functions;
}

VkInstance instance() {
  static VkInstance created = create_instance();
  return created;
}

}  // namespace myna::vulkan
