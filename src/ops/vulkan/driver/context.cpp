#include "ops/vulkan/driver/context.h"

#include <chrono>
#include <limits>
#include <map>

namespace myna::vulkan {

std::shared_ptr<Context> Context::open(int index) {
  // They are never closed, because a driver may already have shut down when static objects are destroyed.
  static auto& contexts = *new std::map<int, std::shared_ptr<Context>>;
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  std::shared_ptr<Context>& context = contexts[index];
  if (context && context->is_lost_) context.reset();
  if (!context) context = std::make_shared<Context>(cards().at(index));
  return context;
}

Context::Context(const Card& card)
    : card_(card), device_(create_device(card)), allocator_(card, device()), pipelines_(card, device()) {
  api().vkGetDeviceQueue(device(), card.queue_family, 0, &queue_);
}

void Context::submit(VkCommandBuffer commands, VkSemaphore done, std::uint64_t value) {
  const VkTimelineSemaphoreSubmitInfo timeline{.sType = VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO,
                                               .signalSemaphoreValueCount = 1,
                                               .pSignalSemaphoreValues = &value};
  const VkSubmitInfo info{.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                          .pNext = &timeline,
                          .commandBufferCount = 1,
                          .pCommandBuffers = &commands,
                          .signalSemaphoreCount = 1,
                          .pSignalSemaphores = &done};
  const std::scoped_lock lock(queue_mutex_);
  check_and_note_loss(is_lost_ ? VK_ERROR_DEVICE_LOST : api().vkQueueSubmit(queue_, 1, &info, VK_NULL_HANDLE));
}

void Context::wait(VkSemaphore done, std::uint64_t value) {
  // Waking from sleep is a large part of a fast card's step. A GPU that shares the CPU's power is not kept waiting for.
  const bool polls = !card_.facts.is_integrated && !card_.facts.is_software;
  const auto patience = std::chrono::steady_clock::now() + std::chrono::milliseconds(polls ? 5 : 0);
  for (std::uint64_t reached = 0; reached < value && std::chrono::steady_clock::now() < patience;)
    check_and_note_loss(api().vkGetSemaphoreCounterValue(device(), done, &reached));

  const VkSemaphoreWaitInfo info{
      .sType = VK_STRUCTURE_TYPE_SEMAPHORE_WAIT_INFO, .semaphoreCount = 1, .pSemaphores = &done, .pValues = &value};
  check_and_note_loss(api().vkWaitSemaphores(device(), &info, std::numeric_limits<std::uint64_t>::max()));
}

void Context::require_set(VkEvent ran) {
  const VkResult status = api().vkGetEventStatus(device(), ran);
  check_and_note_loss(status == VK_EVENT_RESET ? VK_ERROR_DEVICE_LOST : status);
}

void Context::check_and_note_loss(VkResult result) {
  if (result == VK_ERROR_DEVICE_LOST) is_lost_ = true;
  check(result);
}

}  // namespace myna::vulkan
