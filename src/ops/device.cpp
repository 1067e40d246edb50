#include "ops/device.h"

#include <fmt/format.h>

#include <charconv>

#include "core/shared_library.h"
#include "core/thread_pool.h"
#include "ops/cpu/cpu_ops.h"
#include "ops/gpu/module.h"

namespace myna {
namespace {

const GpuModule& cuda_module() {
  return *SharedLibrary::module("cuda").function<decltype(myna_gpu_module)>("myna_gpu_module")();
}

Device gpu(int index) {
  cuda_module().try_device(index);
  return {Device::Kind::cuda, index, fmt::format("cuda:{} ({})", index, cuda_module().describe(index).name)};
}

Device first_that_works() {
  Device cpu{.description = "cpu"};
  if (SharedLibrary::module_path("cuda").empty()) return cpu;
  int count = 1;  // Until the driver says.
  for (int index = 0; index < count; ++index) {
    try {
      count = cuda_module().count_devices();
      if (count > 0) return gpu(index);
    } catch (const std::runtime_error& error) {
      cpu.description = fmt::format("cpu (the GPU cannot be used: {})", error.what());
    }
  }
  return cpu;
}

int gpu_index(std::string_view name) {
  if (name == "cuda") return 0;
  int index = -1;
  const std::string_view digits = name.starts_with("cuda:") ? name.substr(5) : "";
  const bool whole = std::from_chars(digits.begin(), digits.end(), index).ptr == digits.end();
  require(whole && index >= 0, "the device is '{}', expected auto, cpu, cuda or cuda:N", name);
  return index;
}

}  // namespace

Device choose_device(std::string_view name) {
  if (name == "cpu") return {.description = "cpu"};
  if (name == "auto") return first_that_works();
  const int index = gpu_index(name);
  const int count = cuda_module().count_devices();
  require(count > 0, "the device is {}, but no NVIDIA GPU or no driver for it was found", name);
  require(index < count, "the device is {}, but this machine has {} GPU{}", name, count, count == 1 ? "" : "s");
  return gpu(index);
}

std::unique_ptr<Ops> make_ops(const Device& device, int threads) {
  threads = usable_threads(threads);
  if (device.kind == Device::Kind::cpu) return make_cpu_ops({.threads = threads});
  return std::make_unique<Ops>(cuda_module().make_backend(device.index, ThreadPool(threads)));
}

}  // namespace myna
