#pragma once

#include <cstdint>
#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>

#include "core/error.h"
#include "ops/ops.h"

namespace myna {

// Where a model runs.
struct Device {
  enum class Kind : std::uint8_t { cpu, cuda, vulkan };

  Kind kind = Kind::cpu;
  int index = 0;            // Of a GPU.
  std::string description;  // For people, such as "cuda:0 (NVIDIA H200)".
};

// Takes "auto", "cpu", "cuda[:N]" or "vulkan[:N]". "auto" is the first CUDA device that works, or else a Vulkan device
// that `myna devices --check` has proven, and otherwise the CPU, whose description then says why a GPU that is present
// was passed over.
Device choose_device(std::string_view name);

// For a user who names none. A GPU's tensor cores take F16, and rounding weights to 8 bits would only cost accuracy.
inline Precision default_precision(const Device& device) {
  return device.kind == Device::Kind::cpu ? Precision::int8 : Precision::f16;
}

// The smallest KV cache that is about as good as F16. Only x86 multiplies its 16-bit integers faster than floats.
#ifdef __x86_64__
inline constexpr CacheType kLeanCacheType = CacheType::k12v8;
#else
inline constexpr CacheType kLeanCacheType = CacheType::f16;
#endif

// The fastest precision whose products stay within about a thousandth of float32's. Only x86 has an instruction that
// multiplies 16-bit integers faster than floats.
inline Precision fine_precision(const Device& device) {
#ifdef __x86_64__
  constexpr Precision kOnCpu = Precision::int16;
#else
  constexpr Precision kOnCpu = Precision::f32;
#endif
  return device.kind == Device::Kind::cpu ? kOnCpu : Precision::f16;
}

// `threads` work on the CPU: on ops, or on packing weights for a GPU. 0, or more than there are cores: one a core.
std::unique_ptr<Ops> make_ops(const Device& device, int threads);

// A GPU's memory ran out. The Ops that threw it stays usable.
class OutOfDeviceMemory : public Error {
 public:
  using Error::Error;
};

// A GPU has failed in a way that spoils all of this process's work on it, such as an illegal address or an ECC error.
// CUDA recovers from that only in a new process. It is no Error, because the input is not at fault.
class DeviceLost : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// The models on the GPU are spoilt, but this process can open it and load them again. That is how Vulkan fails.
class DeviceReset : public DeviceLost {
 public:
  using DeviceLost::DeviceLost;
};

}  // namespace myna
