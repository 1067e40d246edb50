#pragma once

#include <atomic>
#include <memory>
#include <mutex>

#include "ops/vulkan/driver/allocator.h"
#include "ops/vulkan/driver/pipelines.h"

namespace myna::vulkan {

// An open device, which all of the process's models on that card share.
class Context {
 public:
  // It stays open, since opening is slow. One that was lost is replaced.
  static std::shared_ptr<Context> open(int index);

  explicit Context(const Card& card);

  const Card& card() const { return card_; }
  VkDevice device() const { return device_.get(); }
  const Allocator& allocator() const { return allocator_; }
  Pipelines& pipelines() { return pipelines_; }

  // `done` reaches `value` when the commands have run.
  void submit(VkCommandBuffer commands, VkSemaphore done, std::uint64_t value);
  void wait(VkSemaphore done, std::uint64_t value);

  // A reset may signal the semaphores of commands that it dropped. Then their event is not set, and the device is lost.
  void require_set(VkEvent ran);

 private:
  struct CloseDevice {
    void operator()(VkDevice device) const { api().vkDestroyDevice(device, nullptr); }
  };

  void check_and_note_loss(VkResult result);

  const Card& card_;
  std::unique_ptr<VkDevice_T, CloseDevice> device_;
  Allocator allocator_;
  Pipelines pipelines_;
  std::mutex queue_mutex_;
  VkQueue queue_ = VK_NULL_HANDLE;
  std::atomic<bool> is_lost_ = false;
};

}  // namespace myna::vulkan
