#pragma once

#include <array>
#include <chrono>
#include <filesystem>
#include <map>
#include <mutex>
#include <string_view>

#include "ops/vulkan/driver/card.h"

namespace myna::vulkan {

inline constexpr std::size_t kArgumentBytes = 128;  // Every device has room for so many push constants.

// A shader with the values of its specialization constants.
struct Kernel {
  auto operator<=>(const Kernel&) const = default;

  std::string_view shader;
  int threads = 256;
  std::array<int, 11> constants{};  // The shader's own, from number 2 on.
  std::array<int, 14> format{};     // Of the weights, from number 16 on.
};

// Compiles kernels as they are first needed, and keeps the driver's results in a file. Any thread may use it.
class Pipelines {
 public:
  Pipelines(const Card& card, VkDevice device);
  Pipelines(const Pipelines&) = delete;
  Pipelines& operator=(const Pipelines&) = delete;
  ~Pipelines();

  VkPipelineLayout layout() const { return layout_.get(); }
  VkPipeline of(const Kernel& kernel);
  Kernel kernel_of(VkPipeline pipeline) const;

  // Writes the file, if there are new pipelines and none of them is younger than `calm`.
  void save(std::chrono::seconds calm) noexcept;

 private:
  Pipelines(const Card& card, VkDevice device, const std::string& saved);
  VkPipeline compile(const Kernel& kernel) const;

  const Card& card_;
  VkDevice device_;
  Owned<VkPipelineLayout> layout_;
  Owned<VkPipelineCache> cache_;

  mutable std::mutex mutex_;
  std::map<Kernel, VkPipeline> pipelines_;
  std::optional<std::chrono::steady_clock::time_point> newest_unsaved_;
};

}  // namespace myna::vulkan
