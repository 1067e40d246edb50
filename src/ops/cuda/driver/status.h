#pragma once

#include <cuda_runtime_api.h>

#include <memory>
#include <type_traits>

namespace myna::cuda {

// Throws unless the call succeeded. Only OutOfDeviceMemory is an Error, since the others are not the input's fault.
void check(cudaError_t status);

template <auto kDestroy>
struct Destroyer {
  void operator()(auto* handle) const { kDestroy(handle); }
};

// Owns one of the runtime's handles.
template <class Handle, auto kDestroy>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Destroyer<kDestroy>>;

}  // namespace myna::cuda
