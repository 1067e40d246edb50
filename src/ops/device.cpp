#include "ops/device.h"

#include <fmt/format.h>

#include "core/thread_pool.h"
#include "ops/cpu/cpu_ops.h"
#include "ops/gpus.h"

namespace myna {
namespace {

// The first GPU of that kind which may be taken and works. `obstacle` is told why one was passed over.
std::optional<Device> first_that_works(Device::Kind kind, std::string& obstacle) {
  const auto attempt = [&](const auto& action) {
    try {
      action();
      return true;
    } catch (const std::runtime_error& error) {
      obstacle = error.what();
      return false;
    }
  };
  std::vector<FoundGpu> gpus;
  if (has_module(kind)) attempt([&] { gpus = find_gpus(kind); });
  for (const FoundGpu& gpu : gpus) {
    const GpuStanding standing = kind == Device::Kind::vulkan ? standing_of(gpu.facts) : GpuStanding::proven;
    if (standing == GpuStanding::outdated)
      obstacle = "its driver, its features or Myna has changed since `myna devices --check`";
    if (standing == GpuStanding::proven && attempt([&] { gpu_module(kind).try_device(gpu.device.index); }))
      return gpu.device;
  }
  return std::nullopt;
}

Device automatic_device() {
  std::string obstacle;
  std::optional<Device> gpu = first_that_works(Device::Kind::cuda, obstacle);
  if (!gpu && has_proven_gpus()) gpu = first_that_works(Device::Kind::vulkan, obstacle);
  return gpu.value_or(
      Device{.description = obstacle.empty() ? "cpu" : fmt::format("cpu (the GPU cannot be used: {})", obstacle)});
}

}  // namespace

Device choose_device(std::string_view name) {
  if (name == "cpu") return {.description = "cpu"};
  if (name == "auto") return automatic_device();
  const std::optional<Device> named = parse_gpu_name(name);
  if (!named) fail("the device is '{}', expected auto, cpu, cuda[:N] or vulkan[:N]", name);
  const std::vector<FoundGpu> gpus = find_gpus(named->kind);
  require(!gpus.empty(), "the device is {}, but no {}GPU or no driver for it was found", name,
          named->kind == Device::Kind::cuda ? "NVIDIA " : "");
  require(named->index < std::ssize(gpus), "the device is {}, but this machine has {} GPU{}; see `myna devices`", name,
          gpus.size(), gpus.size() == 1 ? "" : "s");
  gpu_module(named->kind).try_device(named->index);
  return gpus[named->index].device;
}

std::unique_ptr<Ops> make_ops(const Device& device, int threads) {
  threads = usable_threads(threads);
  if (device.kind == Device::Kind::cpu) return make_cpu_ops({.threads = threads});
  return std::make_unique<Ops>(gpu_module(device.kind).make_backend(device.index, ThreadPool(threads)));
}

}  // namespace myna
