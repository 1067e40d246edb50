#include "ops/vulkan/driver/pipelines.h"

#include <algorithm>
#include <vector>

#include "core/files.h"
#include "ops/gpu/cache_files.h"
#include "ops/vulkan/driver/shaders.h"

namespace myna::vulkan {
namespace {

constexpr std::size_t kLargestFile = std::size_t{256} << 20;
constexpr std::size_t kHeaderWords = 5;  // Of SPIR-V. Each instruction after them starts with its length and its code.
constexpr VkPushConstantRange kArguments{VK_SHADER_STAGE_COMPUTE_BIT, 0, kArgumentBytes};

std::filesystem::path file_of(const Card& card) {
  return gpu::cache_file(
      fmt::format("vulkan-{:04x}-{:04x}.pipelines", card.properties.vendorID, card.properties.deviceID));
}

// The file starts with this line. Some drivers crash on damaged data, and other shaders' pipelines would only pile up.
std::string seal_of(std::string_view data) {
  return fmt::format("{:016x} {:016x}\n", shaders_digest(), std::hash<std::string_view>()(data));
}

// The driver itself passes over another driver's data.
std::string read_saved(const Card& card) {
  try {
    const std::string file = read_file(file_of(card), kLargestFile);
    std::string data = file.substr(std::min(seal_of("").size(), file.size()));
    if (file.starts_with(seal_of(data))) return data;
  } catch (const Error&) {
    return {};
  }
  return {};
}

// A software driver makes a loop over the lanes of each load and store, and takes minutes to compile unrolled shaders.
void forbid_unrolling(std::vector<std::uint32_t>& words) {
  constexpr std::uint32_t kLoopMerge = 4U << 16 | 246U, kDontUnroll = 2;
  for (std::size_t at = kHeaderWords; at < words.size(); at += words[at] >> 16) {
    if (words[at] == kLoopMerge) words[at + 3] = kDontUnroll;
  }
}

// The F16 scale of a block of small weights is subnormal, and a driver may take it for 0 unless it is told not to.
void keep_subnormal_halves(std::vector<std::uint32_t>& words) {
  constexpr std::uint32_t kCapability = 2U << 16 | 17U, kEntryPoint = 15, kExecutionMode = 4U << 16 | 16U;
  constexpr std::uint32_t kDenormPreserveCapability = 4464, kDenormPreserveMode = 4459;
  auto entry = words.begin() + kHeaderWords;
  while ((*entry & 0xFFFFU) != kEntryPoint) entry += *entry >> 16;
  words.insert(entry + (*entry >> 16), {kExecutionMode, entry[2], kDenormPreserveMode, 16});
  words.insert(words.begin() + kHeaderWords, {kCapability, kDenormPreserveCapability});
}

}  // namespace

Pipelines::Pipelines(const Card& card, VkDevice device) : Pipelines(card, device, read_saved(card)) {}

Pipelines::Pipelines(const Card& card, VkDevice device, const std::string& saved)
    : card_(card),
      device_(device),
      layout_(device, api().vkCreatePipelineLayout, api().vkDestroyPipelineLayout,
              {.sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
               .pushConstantRangeCount = 1,
               .pPushConstantRanges = &kArguments}),
      cache_(device, api().vkCreatePipelineCache, api().vkDestroyPipelineCache,
             {.sType = VK_STRUCTURE_TYPE_PIPELINE_CACHE_CREATE_INFO,
              .initialDataSize = saved.size(),
              .pInitialData = saved.data()}) {}

Pipelines::~Pipelines() {
  for (const auto& [kernel, pipeline] : pipelines_) api().vkDestroyPipeline(device_, pipeline, nullptr);
}

// Compiling holds no lock, so a model that is loading does not stall one that is running.
VkPipeline Pipelines::of(const Kernel& kernel) {
  std::unique_lock lock(mutex_);
  if (const auto known = pipelines_.find(kernel); known != pipelines_.end()) return known->second;
  lock.unlock();
  VkPipeline compiled = compile(kernel);
  lock.lock();
  const auto [entry, is_new] = pipelines_.emplace(kernel, compiled);
  if (!is_new) api().vkDestroyPipeline(device_, compiled, nullptr);
  newest_unsaved_ = std::chrono::steady_clock::now();
  return entry->second;
}

Kernel Pipelines::kernel_of(VkPipeline pipeline) const {
  const std::scoped_lock lock(mutex_);
  return std::ranges::find(pipelines_, pipeline, &std::pair<const Kernel, VkPipeline>::second)->first;
}

VkPipeline Pipelines::compile(const Kernel& kernel) const {
  const FragmentShape fragment = card_.fragment.value_or(FragmentShape());
  std::vector<int> values{kernel.threads, card_.lanes};
  values.insert(values.end(), kernel.constants.begin(), kernel.constants.end());
  values.insert(values.end(), {fragment.m, fragment.n, fragment.k});
  values.insert(values.end(), kernel.format.begin(), kernel.format.end());
  values.push_back(card_.facts.is_software);
  std::vector<VkSpecializationMapEntry> entries(values.size());
  for (std::uint32_t id = 0; id < entries.size(); ++id) entries[id] = {id, id * 4, 4};
  const VkSpecializationInfo constants{static_cast<std::uint32_t>(entries.size()), entries.data(), values.size() * 4,
                                       values.data()};

  const ShaderCode built = shader_code(kernel.shader);
  std::vector code(built.begin(), built.end());
  if (card_.facts.is_software) forbid_unrolling(code);
  if (card_.keeps_subnormals) keep_subnormal_halves(code);
  const Owned<VkShaderModule> shader(
      device_, api().vkCreateShaderModule, api().vkDestroyShaderModule,
      {.sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO, .codeSize = code.size() * 4, .pCode = code.data()});
  const VkPipelineShaderStageRequiredSubgroupSizeCreateInfo lanes{
      .sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_REQUIRED_SUBGROUP_SIZE_CREATE_INFO,
      .requiredSubgroupSize = static_cast<std::uint32_t>(card_.lanes)};
  VkComputePipelineCreateInfo info{.sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
                                   .stage = {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                                             .pNext = card_.must_ask_for_lanes ? &lanes : nullptr,
                                             .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                                             .module = shader.get(),
                                             .pName = "main",
                                             .pSpecializationInfo = &constants},
                                   .layout = layout_.get()};
  if (card_.controls_subgroups) info.stage.flags = VK_PIPELINE_SHADER_STAGE_CREATE_REQUIRE_FULL_SUBGROUPS_BIT;
  VkPipeline pipeline = VK_NULL_HANDLE;
  check(api().vkCreateComputePipelines(device_, cache_.get(), 1, &info, nullptr, &pipeline));
  return pipeline;
}

void Pipelines::save(std::chrono::seconds calm) noexcept {
  {
    const std::scoped_lock lock(mutex_);
    if (!newest_unsaved_ || std::chrono::steady_clock::now() - *newest_unsaved_ < calm) return;
    newest_unsaved_.reset();
  }
  try {
    std::size_t size = 0;
    check(api().vkGetPipelineCacheData(device_, cache_.get(), &size, nullptr));
    std::string data(size, '\0');
    if (api().vkGetPipelineCacheData(device_, cache_.get(), &size, data.data()) != VK_SUCCESS) return;
    data.resize(size);
    if (data != read_saved(card_)) gpu::write_cache_file(file_of(card_), seal_of(data) + data);
  } catch (const std::exception&) {
    return;  // Without the file, the next start is only slower.
  }
}

}  // namespace myna::vulkan
