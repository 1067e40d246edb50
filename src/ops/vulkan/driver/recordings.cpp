#include "ops/vulkan/driver/recordings.h"

#include <algorithm>
#include <cstring>

#include "ops/vulkan/driver/profile.h"

namespace myna::vulkan {
namespace {

constexpr std::size_t kMostRecordings = 32;
constexpr VkSemaphoreTypeCreateInfo kTimeline{.sType = VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO,
                                              .semaphoreType = VK_SEMAPHORE_TYPE_TIMELINE};

bool are_equal(std::span<const Dispatch> some, std::span<const Dispatch> others) {
  static_assert(std::has_unique_object_representations_v<Dispatch>);
  return some.size() == others.size() && std::memcmp(some.data(), others.data(), some.size_bytes()) == 0;
}

void wait_for_shaders(VkCommandBuffer commands, VkPipelineStageFlags stage, VkAccessFlags access) {
  const VkMemoryBarrier barrier{
      .sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER, .srcAccessMask = VK_ACCESS_SHADER_WRITE_BIT, .dstAccessMask = access};
  api().vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT, stage, 0, 1, &barrier, 0, nullptr, 0,
                             nullptr);
}

}  // namespace

Recordings::Recording::Recording(VkDevice device, VkCommandBuffer buffer)
    : commands(buffer),
      ran(device, api().vkCreateEvent, api().vkDestroyEvent, {.sType = VK_STRUCTURE_TYPE_EVENT_CREATE_INFO}) {}

Recordings::Recordings(Context& context)
    : context_(context),
      pool_(context.device(), api().vkCreateCommandPool, api().vkDestroyCommandPool,
            {.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
             .flags = VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT,
             .queueFamilyIndex = context.card().queue_family}),
      done_(context.device(), api().vkCreateSemaphore, api().vkDestroySemaphore,
            {.sType = VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO, .pNext = &kTimeline}) {}

void Recordings::submit(const std::vector<Dispatch>& dispatches) {
  Recording& recording = idle_recording_for(dispatches);
  std::optional<Stopwatch> stopwatch;
  if (Stopwatch::is_wanted()) stopwatch.emplace(context_, dispatches);
  if (stopwatch || !are_equal(recording.dispatches, dispatches)) {
    recording.dispatches.clear();
    record(dispatches, recording, stopwatch ? stopwatch->times() : VK_NULL_HANDLE);
    if (!stopwatch) recording.dispatches = dispatches;
  }
  check(api().vkResetEvent(context_.device(), recording.ran.get()));
  context_.submit(recording.commands, done_.get(), submitted_ + 1);
  recording.submission = ++submitted_;
  if (!stopwatch) return;
  wait_for(submitted_);
  stopwatch->read();
}

void Recordings::wait_for(std::uint64_t submission) {
  if (submission <= confirmed_) return;
  context_.wait(done_.get(), submission);
  for (const Recording& recording : recordings_) {
    if (recording.submission > confirmed_ && recording.submission <= submission)
      context_.require_set(recording.ran.get());
  }
  confirmed_ = submission;
}

// The one that holds these dispatches, or else a new one or the oldest.
Recordings::Recording& Recordings::idle_recording_for(std::span<const Dispatch> dispatches) {
  auto found =
      std::ranges::find_if(recordings_, [&](const Recording& one) { return are_equal(one.dispatches, dispatches); });
  if (found == recordings_.end() && recordings_.size() < kMostRecordings) {
    const VkCommandBufferAllocateInfo info{
        .sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO, .commandPool = pool_.get(), .commandBufferCount = 1};
    VkCommandBuffer commands = VK_NULL_HANDLE;
    check(api().vkAllocateCommandBuffers(context_.device(), &info, &commands));
    return recordings_.emplace_front(context_.device(), commands);
  }
  if (found == recordings_.end()) --found;
  wait_for(found->submission);
  recordings_.splice(recordings_.begin(), recordings_, found);
  return *found;
}

void Recordings::record(std::span<const Dispatch> dispatches, const Recording& recording, VkQueryPool times) const {
  const Api& vk = api();
  VkCommandBuffer commands = recording.commands;
  const VkCommandBufferBeginInfo info{.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO};
  check(vk.vkBeginCommandBuffer(commands, &info));
  std::uint32_t stamps = 0;
  const auto stamp = [&] {
    if (times != VK_NULL_HANDLE)
      vk.vkCmdWriteTimestamp(commands, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, times, stamps++);
  };
  if (times != VK_NULL_HANDLE) vk.vkCmdResetQueryPool(commands, times, 0, dispatches.size() + 1);
  stamp();

  VkPipeline bound = VK_NULL_HANDLE;
  // NOLINTNEXTLINE(misc-misplaced-const): a pipeline is a handle, not a pointer to be followed.
  for (const auto& [pipeline, grid, order, arguments] : dispatches) {
    if (order == Order::after)
      wait_for_shaders(commands, VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT,
                       VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_SHADER_WRITE_BIT);
    if (std::exchange(bound, pipeline) != pipeline)
      vk.vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline);
    vk.vkCmdPushConstants(commands, context_.pipelines().layout(), VK_SHADER_STAGE_COMPUTE_BIT, 0, kArgumentBytes,
                          arguments.data());
    vk.vkCmdDispatch(commands, grid.x, grid.y, grid.z);
    stamp();
  }
  wait_for_shaders(commands, VK_PIPELINE_STAGE_HOST_BIT, VK_ACCESS_HOST_READ_BIT);
  vk.vkCmdSetEvent(commands, recording.ran.get(), VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT);
  check(vk.vkEndCommandBuffer(commands));
}

}  // namespace myna::vulkan
