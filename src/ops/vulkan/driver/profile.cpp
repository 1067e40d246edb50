#include "ops/vulkan/driver/profile.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <optional>

#include "ops/vulkan/profiling.h"

namespace myna::vulkan {
namespace {

struct Tally {
  double microseconds = 0;
  int dispatches = 0;
};

thread_local std::optional<std::map<std::string, Tally>> tallies;

std::string name_of(const Kernel& kernel, Grid grid) {
  std::span<const int> constants = kernel.constants;
  while (!constants.empty() && constants.back() == 0) constants = constants.first(constants.size() - 1);
  const std::string bits = kernel.format[1] == 0 ? "" : fmt::format(" of {} bits", kernel.format[1]);
  return fmt::format("{}<{}>{} [{}x{}x{}]", kernel.shader, fmt::join(constants, ","), bits, grid.x, grid.y, grid.z);
}

std::string table_of(const std::map<std::string, Tally>& named) {
  Tally all;
  std::multimap<double, std::string, std::greater<>> ranked;
  for (const auto& [name, tally] : named) {
    all = {all.microseconds + tally.microseconds, all.dispatches + tally.dispatches};
    ranked.emplace(tally.microseconds,
                   fmt::format("{:6} x {:7.1f} us  {}", tally.dispatches, tally.microseconds / tally.dispatches, name));
  }
  std::string table = fmt::format("in kernels {:.2f} ms, {} dispatches\n", all.microseconds / 1000, all.dispatches);
  for (const auto& [microseconds, line] : ranked)
    table += fmt::format("{:5.1f}% {}\n", 100 * microseconds / all.microseconds, line);
  return table;
}

}  // namespace

bool Stopwatch::is_wanted() { return tallies.has_value(); }

Stopwatch::Stopwatch(Context& context, std::span<const Dispatch> dispatches)
    : context_(context),
      dispatches_(dispatches),
      times_(context.device(), api().vkCreateQueryPool, api().vkDestroyQueryPool,
             {.sType = VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO,
              .queryType = VK_QUERY_TYPE_TIMESTAMP,
              .queryCount = static_cast<std::uint32_t>(dispatches.size() + 1)}) {}

void Stopwatch::read() const {
  std::vector<std::uint64_t> ticks(dispatches_.size() + 1);
  check(api().vkGetQueryPoolResults(context_.device(), times(), 0, ticks.size(), std::span(ticks).size_bytes(),
                                    ticks.data(), sizeof ticks[0], VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WAIT_BIT));
  for (std::size_t i = 0; i < dispatches_.size(); ++i) {
    Tally& tally = (*tallies)[name_of(context_.pipelines().kernel_of(dispatches_[i].pipeline), dispatches_[i].grid)];
    tally.microseconds +=
        static_cast<double>(ticks[i + 1] - ticks[i]) * context_.card().properties.limits.timestampPeriod / 1000;
    ++tally.dispatches;
  }
}

}  // namespace myna::vulkan

void myna_vulkan_profile(const std::function<void()>& work, std::string& table) {
  auto& tallies = myna::vulkan::tallies;
  tallies.emplace();
  try {
    work();
  } catch (...) {
    tallies.reset();
    throw;
  }
  table = myna::vulkan::table_of(*std::exchange(tallies, std::nullopt));
}
