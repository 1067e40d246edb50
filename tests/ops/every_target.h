#pragma once

#include <algorithm>
#include <memory>
#include <random>
#include <string>

#include "ops/cpu/cpu_ops.h"
#include "ops/reference.h"
#include "support/files.h"
#include "support/numbers.h"

namespace myna::test {

// Holds one back end to the reference. Both work on host memory, so they can share inputs.
class EveryTarget : public ::testing::TestWithParam<std::string> {
 protected:
  // A view into wider rows, so that no op may assume that rows are adjacent.
  Tensor random_tensor(int rows, int columns, float deviation = 1) {
    const Tensor wide = reference->upload(random_floats(random, rows * (columns + 3), deviation), columns + 3);
    return wide.slice_columns(1, columns);
  }

  Buffer random_vector(int size) { return reference->constant(random_floats(random, size), size); }
  int pick(int least, int most) { return random_int(random, least, most); }
  std::vector<float> values(Tensor x) const { return reference->download(x); }
  double error(Tensor actual, Tensor expected) const { return relative_error(values(actual), values(expected)); }

  std::unique_ptr<Ops> ops = make_cpu_ops({.threads = 3, .target = GetParam()});
  std::unique_ptr<Ops> reference = make_reference_ops();
  std::mt19937 random{7};
};

inline std::string target_name(const ::testing::TestParamInfo<std::string>& info) {
  std::string name = info.param;
  std::ranges::replace(name, '-', '_');
  return name;
}

}  // namespace myna::test

#define TEST_ON_EVERY_TARGET(suite) \
  INSTANTIATE_TEST_SUITE_P(Cpu, suite, ::testing::ValuesIn(::myna::cpu_targets()), ::myna::test::target_name)
