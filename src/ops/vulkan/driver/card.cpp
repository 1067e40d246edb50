#include "ops/vulkan/driver/card.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <set>
#include <span>
#include <string_view>

#include "core/environment.h"
#include "ops/vulkan/driver/shaders.h"

namespace myna::vulkan {
namespace {

constexpr std::uint32_t kIntel = 0x8086;

// Puts `link` second in the chain that `head` starts.
template <class Head, class Link>
void chain(Head& head, Link& link) {
  link.pNext = const_cast<void*>(static_cast<const void*>(head.pNext));
  head.pNext = &link;
}

bool is_disabled(std::string_view feature) {
  return variable({"MYNA_VULKAN_WITHOUT"}).value_or("").find(feature) != std::string::npos;
}

struct Features {
  VkPhysicalDeviceFeatures2 all{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2};
  VkPhysicalDeviceVulkan11Features v11{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_FEATURES};
  VkPhysicalDeviceVulkan12Features v12{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES};
  VkPhysicalDeviceSubgroupSizeControlFeatures sizes{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_SIZE_CONTROL_FEATURES};
  VkPhysicalDeviceShaderIntegerDotProductFeatures dot{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_INTEGER_DOT_PRODUCT_FEATURES};
  VkPhysicalDeviceCooperativeMatrixFeaturesKHR matrices{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_COOPERATIVE_MATRIX_FEATURES_KHR};

  void link(bool with_sizes, bool with_dot, bool with_matrices) {
    chain(all, v11);
    chain(all, v12);
    if (with_sizes) chain(all, sizes);
    if (with_dot) chain(all, dot);
    if (with_matrices) chain(all, matrices);
  }

  // What every shader needs, by name.
  std::vector<std::pair<VkBool32*, std::string_view>> required() {
    return {{&all.features.shaderInt64, "64-bit integers"},
            {&v11.storageBuffer16BitAccess, "16-bit storage"},
            {&v12.storageBuffer8BitAccess, "8-bit storage"},
            {&v12.bufferDeviceAddress, "buffer device addresses"},
            {&v12.timelineSemaphore, "timeline semaphores"}};
  }
};

class Surveyor {
 public:
  explicit Surveyor(VkPhysicalDevice handle) : card_{.handle = handle} {
    const auto list = [&](auto... result) {
      check(api().vkEnumerateDeviceExtensionProperties(handle, nullptr, result...));
    };
    for (const auto& extension : listed<VkExtensionProperties>(list)) extensions_.emplace(extension.extensionName);
  }

  Card survey() {
    api().vkGetPhysicalDeviceProperties(card_.handle, &card_.properties);
    read_facts();
    if (card_.properties.apiVersion < VK_API_VERSION_1_2) {
      card_.lack = "Vulkan 1.2";
      return card_;
    }
    features_.link(has(VK_EXT_SUBGROUP_SIZE_CONTROL_EXTENSION_NAME),
                   has(VK_KHR_SHADER_INTEGER_DOT_PRODUCT_EXTENSION_NAME),
                   has(VK_KHR_COOPERATIVE_MATRIX_EXTENSION_NAME));
    api().vkGetPhysicalDeviceFeatures2(card_.handle, &features_.all);
    for (const auto& [is_present, name] : features_.required()) need(*is_present, name);
    need(card_.properties.limits.maxComputeWorkGroupInvocations >= 256, "workgroups of 256 threads");
    need(card_.shared_bytes() >= 32 << 10, "32 KiB of shared memory");

    const auto driver = query<VkPhysicalDeviceDriverProperties>(VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_DRIVER_PROPERTIES);
    card_.facts.driver = fmt::format("{} {}", driver.driverName, driver.driverInfo);
    const auto ids = query<VkPhysicalDeviceIDProperties>(VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_ID_PROPERTIES);
    card_.facts.uuid = fmt::format("{:02x}", fmt::join(ids.deviceUUID, ""));
    card_.largest_allocation =
        query<VkPhysicalDeviceMaintenance3Properties>(VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_3_PROPERTIES)
            .maxMemoryAllocationSize;
    if (has(VK_KHR_MAINTENANCE_4_EXTENSION_NAME)) {
      const auto limits =
          query<VkPhysicalDeviceMaintenance4Properties>(VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_4_PROPERTIES);
      card_.largest_allocation = std::min<std::size_t>(card_.largest_allocation, limits.maxBufferSize);
    }
    card_.has_budget = has(VK_EXT_MEMORY_BUDGET_EXTENSION_NAME);
    card_.has_integer_dot =
        features_.dot.shaderIntegerDotProduct && !shader_code("few_rows_dot").empty() && !is_disabled("dot");
    const auto floats =
        query<VkPhysicalDeviceFloatControlsProperties>(VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FLOAT_CONTROLS_PROPERTIES);
    card_.keeps_subnormals = floats.shaderDenormPreserveFloat16 &&
                             floats.denormBehaviorIndependence != VK_SHADER_FLOAT_CONTROLS_INDEPENDENCE_NONE;
    choose_queue();
    choose_lanes();
    choose_fragment();
    count_processors();
    return card_;
  }

 private:
  bool has(const char* extension) const { return extensions_.contains(extension); }

  void need(bool is_present, std::string_view what) {
    if (!is_present && card_.lack.empty()) card_.lack = what;
  }

  template <class Properties>
  Properties query(VkStructureType type) const {
    Properties found{type};  // NOLINT(bugprone-invalid-enum-default-initialization): the driver fills it in.
    VkPhysicalDeviceProperties2 all{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2, &found};
    api().vkGetPhysicalDeviceProperties2(card_.handle, &all);
    return found;
  }

  void read_facts() {
    card_.facts = {.name = card_.properties.deviceName,
                   .is_integrated = card_.properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU,
                   .is_software = card_.properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU};
    VkPhysicalDeviceMemoryProperties memory{};
    api().vkGetPhysicalDeviceMemoryProperties(card_.handle, &memory);
    for (const VkMemoryHeap& heap : std::span(memory.memoryHeaps, memory.memoryHeapCount)) {
      if (heap.flags & VK_MEMORY_HEAP_DEVICE_LOCAL_BIT) card_.facts.memory = std::max(card_.facts.memory, heap.size);
    }
  }

  // A queue without graphics does not hold up the desktop.
  void choose_queue() {
    const auto families = listed<VkQueueFamilyProperties>(
        [&](auto... result) { api().vkGetPhysicalDeviceQueueFamilyProperties(card_.handle, result...); });
    const auto best = std::ranges::max_element(families, {}, [](const VkQueueFamilyProperties& family) {
      return std::pair(family.queueFlags & VK_QUEUE_COMPUTE_BIT, !(family.queueFlags & VK_QUEUE_GRAPHICS_BIT));
    });
    need(best != families.end() && (best->queueFlags & VK_QUEUE_COMPUTE_BIT), "a compute queue");
    card_.queue_family = best - families.begin();
  }

  void choose_lanes() {
    constexpr VkSubgroupFeatureFlags kOperations =
        VK_SUBGROUP_FEATURE_ARITHMETIC_BIT | VK_SUBGROUP_FEATURE_SHUFFLE_BIT | VK_SUBGROUP_FEATURE_VOTE_BIT;
    const auto subgroups =
        query<VkPhysicalDeviceSubgroupProperties>(VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_PROPERTIES);
    need((subgroups.supportedOperations & kOperations) == kOperations, "subgroup arithmetic");
    card_.lanes = static_cast<int>(subgroups.subgroupSize);
    card_.controls_subgroups = features_.sizes.subgroupSizeControl && features_.sizes.computeFullSubgroups;
    if (card_.controls_subgroups) {
      const auto sizes = query<VkPhysicalDeviceSubgroupSizeControlProperties>(
          VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_SIZE_CONTROL_PROPERTIES);
      card_.must_ask_for_lanes = sizes.minSubgroupSize < sizes.maxSubgroupSize &&
                                 (sizes.requiredSubgroupSizeStages & VK_SHADER_STAGE_COMPUTE_BIT);
      // On Intel's GPUs a subgroup has the same registers at any size, so a thread in a narrower one has more.
      const std::uint32_t wanted = card_.properties.vendorID == kIntel ? 16 : 32;
      if (card_.must_ask_for_lanes) card_.lanes = std::clamp(wanted, sizes.minSubgroupSize, sizes.maxSubgroupSize);
    }
    need(card_.lanes >= 4 && card_.lanes <= 64, "subgroups of 4 to 64 threads");
  }

  void choose_fragment() {
    if (!features_.matrices.cooperativeMatrix || !features_.v12.shaderFloat16 ||
        !features_.v12.vulkanMemoryModelDeviceScope || !card_.controls_subgroups || shader_code("half_tiles").empty() ||
        is_disabled("matrices"))
      return;
    // Their shader multiplies scales in F16. Software works on halves as floats, in which they are never subnormal.
    if (!card_.keeps_subnormals && !card_.facts.is_software) return;
    const auto list = reinterpret_cast<PFN_vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR>(
        api().vkGetInstanceProcAddr(instance(), "vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR"));
    if (list == nullptr) return;
    const auto is_usable_side = [](int side) { return side == 8 || side == 16; };
    for (const auto& one :
         listed([&](auto... result) { check(list(card_.handle, result...)); },
                VkCooperativeMatrixPropertiesKHR{.sType = VK_STRUCTURE_TYPE_COOPERATIVE_MATRIX_PROPERTIES_KHR,
                                                 .scope = VK_SCOPE_SUBGROUP_KHR})) {
      const FragmentShape shape{static_cast<int>(one.MSize), static_cast<int>(one.NSize), static_cast<int>(one.KSize)};
      const bool has_types = one.AType == VK_COMPONENT_TYPE_FLOAT16_KHR && one.BType == one.AType &&
                             one.CType == VK_COMPONENT_TYPE_FLOAT32_KHR && one.ResultType == one.CType;
      const bool fits = is_usable_side(shape.m) && is_usable_side(shape.n) && is_usable_side(shape.k) &&
                        shape.m <= card_.lanes && card_.lanes <= 4 * shape.m;
      const FragmentShape known = card_.fragment.value_or(FragmentShape());
      if (has_types && fits && one.scope == VK_SCOPE_SUBGROUP_KHR &&
          shape.m * shape.n * shape.k > known.m * known.n * known.k)
        card_.fragment = shape;
    }
  }

  void count_processors() {
    if (has(VK_NV_SHADER_SM_BUILTINS_EXTENSION_NAME)) {
      card_.processors = query<VkPhysicalDeviceShaderSMBuiltinsPropertiesNV>(
                             VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_SM_BUILTINS_PROPERTIES_NV)
                             .shaderSMCount;
    } else if (has(VK_AMD_SHADER_CORE_PROPERTIES_2_EXTENSION_NAME)) {
      card_.processors = query<VkPhysicalDeviceShaderCoreProperties2AMD>(
                             VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_CORE_PROPERTIES_2_AMD)
                             .activeComputeUnitCount;
    } else if (card_.facts.is_software) {
      card_.processors = 2;
    }
  }

  Card card_;
  Features features_;
  std::set<std::string> extensions_;
};

std::vector<Card> find_cards() {
  std::vector<Card> found;
  if (instance() == VK_NULL_HANDLE) return found;
  // With drivers but no hardware for them, the loader fails rather than count none.
  for (VkPhysicalDevice handle : listed<VkPhysicalDevice>([](std::uint32_t* count, VkPhysicalDevice* handles) {
         if (api().vkEnumeratePhysicalDevices(instance(), count, handles) < VK_SUCCESS) *count = 0;
       })) {
    const Card card = Surveyor(handle).survey();
    const auto rank = [](const Card& one) { return std::pair(one.facts.is_software, one.facts.is_integrated); };
    found.insert(std::ranges::upper_bound(found, rank(card), {}, rank), card);
  }
  return found;
}

}  // namespace

const std::vector<Card>& cards() {
  static const std::vector<Card>& found =
      *new std::vector(find_cards());  // Devices may be in use while the process ends.
  return found;
}

VkDevice create_device(const Card& card) {
  require(card.lack.empty(), "{} lacks {}", card.facts.name, card.lack);
  Features features;
  features.link(card.controls_subgroups, card.has_integer_dot, card.fragment.has_value());
  for (const auto& [is_enabled, name] : features.required()) *is_enabled = VK_TRUE;
  features.sizes.subgroupSizeControl = features.sizes.computeFullSubgroups = VK_TRUE;
  features.dot.shaderIntegerDotProduct = features.matrices.cooperativeMatrix = VK_TRUE;
  features.v12.shaderFloat16 = features.v12.vulkanMemoryModel = features.v12.vulkanMemoryModelDeviceScope =
      card.fragment.has_value();

  std::vector<const char*> extensions;
  if (card.controls_subgroups) extensions.push_back(VK_EXT_SUBGROUP_SIZE_CONTROL_EXTENSION_NAME);
  if (card.has_integer_dot) extensions.push_back(VK_KHR_SHADER_INTEGER_DOT_PRODUCT_EXTENSION_NAME);
  if (card.fragment) extensions.push_back(VK_KHR_COOPERATIVE_MATRIX_EXTENSION_NAME);
  if (card.has_budget) extensions.push_back(VK_EXT_MEMORY_BUDGET_EXTENSION_NAME);

  const float priority = 1;
  const VkDeviceQueueCreateInfo queue{.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                      .queueFamilyIndex = card.queue_family,
                                      .queueCount = 1,
                                      .pQueuePriorities = &priority};
  const VkDeviceCreateInfo info{.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                                .pNext = &features.all,
                                .queueCreateInfoCount = 1,
                                .pQueueCreateInfos = &queue,
                                .enabledExtensionCount = static_cast<std::uint32_t>(extensions.size()),
                                .ppEnabledExtensionNames = extensions.data()};
  VkDevice device = VK_NULL_HANDLE;
  check(api().vkCreateDevice(card.handle, &info, nullptr, &device));
  return device;
}

}  // namespace myna::vulkan
