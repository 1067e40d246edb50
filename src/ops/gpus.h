#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ops/device.h"
#include "ops/gpu/module.h"

// Finding GPUs through their modules, and remembering which of them `auto` may take.
namespace myna {

// Of "cuda", "vulkan:1" and the like. The description is left empty.
std::optional<Device> parse_gpu_name(std::string_view name);

std::string_view name_of(Device::Kind kind);
bool has_module(Device::Kind kind);
const GpuModule& gpu_module(Device::Kind kind);  // Throws if it is not installed.

struct FoundGpu {
  Device device;
  GpuFacts facts;
};

// Throws if the module or its driver does not work.
std::vector<FoundGpu> find_gpus(Device::Kind kind);

// What `myna devices --check` last made of a Vulkan device.
enum class GpuStanding : std::uint8_t {
  unproven,  // It was never checked, or failed, or was no faster than the CPU.
  outdated,  // It was proven with another driver, other features or other shaders.
  proven,
};

bool has_proven_gpus();  // It loads no driver, so it is quick.
GpuStanding standing_of(const GpuFacts& facts);
void record_standing(const GpuFacts& facts, bool is_proven);

}  // namespace myna
