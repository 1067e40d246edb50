#pragma once

#include <algorithm>
#include <cstdlib>
#include <memory>
#include <random>
#include <string>
#include <utility>

#include "core/environment.h"
#include "ops/cpu/cpu_ops.h"
#include "ops/device.h"
#include "ops/gpus.h"
#include "ops/reference.h"
#include "support/files.h"
#include "support/numbers.h"

namespace myna::test {

// The tests run again with other counts, which cut each op into other tasks.
inline int test_threads() { return std::stoi(variable({"MYNA_TEST_THREADS"}).value_or("3")); }

// Holds one back end to the reference.
class EveryTarget : public ::testing::TestWithParam<std::string> {
 protected:
  // What `work` gives on the back end and then on the reference. Both runs draw the same random numbers.
  template <class Work>
  auto on_both(const Work& work) {
    const std::mt19937 start = random;
    auto actual = work();
    random = start;
    std::swap(ops, other_);
    auto expected = work();
    std::swap(ops, other_);
    return std::pair(std::move(actual), std::move(expected));
  }

  // The relative error of the tensor that `work` returns.
  template <class Work>
  double error_of(const Work& work) {
    const auto [actual, expected] = on_both([&] { return values(work()); });
    return relative_error(actual, expected);
  }

  // A view into wider rows, so that no op may assume that rows are adjacent.
  Tensor strided(const std::vector<float>& dense, int columns) {
    const Tensor x = ops->upload(dense, columns);
    const Tensor view = ops->temporary(x.rows, columns + 3).slice_columns(1, columns);
    ops->copy(x, view);
    return view;
  }

  Tensor random_tensor(int rows, int columns, float deviation = 1) {
    return strided(random_floats(random, rows * columns, deviation), columns);
  }

  Buffer random_buffer(int rows, int columns) { return ops->constant(random_floats(random, rows * columns), columns); }
  Buffer random_vector(int size) { return random_buffer(1, size); }
  int pick(int least, int most) { return random_int(random, least, most); }
  std::vector<float> values(Tensor x) const { return ops->download(x); }
  double error(Tensor actual, Tensor expected) const { return relative_error(values(actual), values(expected)); }

  static bool on_gpu() { return parse_gpu_name(GetParam()).has_value(); }
  int independent_rows(int wanted) const { return std::min(wanted, ops->device().independent_rows); }

  std::unique_ptr<Ops> ops = on_gpu() ? make_ops(choose_device(GetParam()), 3)
                                      : make_cpu_ops({.threads = test_threads(), .target = GetParam()});
  std::mt19937 random{7};

 private:
  std::unique_ptr<Ops> other_ = make_reference_ops();
};

// The GPU that MYNA_TEST_DEVICE names, or else every instruction set of the CPU.
inline std::vector<std::string> test_targets() {
  const char* device = std::getenv("MYNA_TEST_DEVICE");
  return device != nullptr && parse_gpu_name(device) ? std::vector<std::string>{device} : cpu_targets();
}

inline std::string target_name(const ::testing::TestParamInfo<std::string>& info) {
  std::string name = info.param;
  std::ranges::replace_if(name, [](char letter) { return letter == '-' || letter == ':'; }, '_');
  return name;
}

}  // namespace myna::test

#define TEST_ON_EVERY_TARGET(suite) \
  INSTANTIATE_TEST_SUITE_P(On, suite, ::testing::ValuesIn(::myna::test::test_targets()), ::myna::test::target_name)
