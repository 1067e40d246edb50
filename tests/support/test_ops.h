#pragma once

#include <cstdlib>
#include <memory>

#include "ops/device.h"

namespace myna::test {

// The device that MYNA_TEST_DEVICE names, or else the CPU.
inline const Device& test_device() {
  static const Device device = [] {
    const char* name = std::getenv("MYNA_TEST_DEVICE");
    return choose_device(name != nullptr && *name != '\0' ? name : "cpu");
  }();
  return device;
}

inline bool testing_gpu() { return test_device().kind != Device::Kind::cpu; }

inline std::unique_ptr<Ops> make_test_ops(int threads = 1) { return make_ops(test_device(), threads); }

}  // namespace myna::test
