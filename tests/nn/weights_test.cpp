#include "nn/weights.h"

#include <numeric>

#include "support/files.h"
#include "support/model_writers.h"
#include "support/overwriting.h"
#include "support/test_ops.h"

namespace myna::test {
namespace {

constexpr int kSide = 256;

TEST(Weights, ALoadFailsIfTheFileIsOverwrittenMidway) {
  const auto ops = make_test_ops(2);
  const TemporaryFolder folder;
  const std::vector<float> values(std::size_t{kSide} * kSide, 1);
  const StoredTensor matrix = stored_floats(values, {kSide, kSide});
  const NamedTensors tensors{{"first", matrix}, {"second", matrix}};
  for (const std::string& contents : {gguf_file({}, tensors), safetensors_file(tensors)}) {
    for (const auto overwrite : {truncate_file, rewrite_in_place}) {
      write_file_atomically(folder / "model", contents);
      make_old(folder / "model");
      const ModelFile file = open_model_file(folder / "model");
      const Weights weights(*ops, file, Precision::int8);
      weights.matrix("first", kSide, kSide);
      overwrite(folder / "model");
      weights.matrix("second", kSide, kSide);
      EXPECT_ERROR(weights.require_all_used(), (folder / "model").string() + " was overwritten");
      EXPECT_ERROR(Weights(*ops, file, Precision::int8), "was overwritten");
    }
  }
}

TEST(Weights, FiltersAreRearrangedByTapAndByPhase) {
  constexpr int kIn = 19, kOut = 3, kTaps = 6, kStride = 3, kTapsOfPhase = kTaps / kStride;
  std::vector<float> stored(kIn * kOut * kTaps);
  std::iota(stored.begin(), stored.end(), 0.0F);
  const std::string contents = safetensors_file({{"plain.weight", stored_floats(stored, {kOut, kIn, kTaps})},
                                                 {"turned.weight", stored_floats(stored, {kIn, kOut, kTaps})}});
  const ModelFile file = parse_model_file(std::as_bytes(std::span(contents)), "model");
  const auto ops = make_test_ops(2);
  const Weights weights(*ops, file, Precision::f32);
  const FilterShape shape{.in = kIn, .out = kOut, .taps = kTaps, .bias = Bias::none};
  const auto row_of = [&](const Linear& filter, int row) {
    return ops->download(ops->look_up(filter.weights, ops->upload_table(std::array{row})));
  };
  const Linear plain = weights.conv1d("plain", shape), turned = weights.transposed_conv1d("turned", shape, kStride);
  for (int out = 0; out < kOut; ++out) {
    for (int tap = 0; tap < kTaps; ++tap) {
      const std::vector<float> by_tap = row_of(plain, out), by_phase = row_of(turned, tap % kStride * kOut + out);
      for (int in = 0; in < kIn; ++in) {
        ASSERT_EQ(by_tap[tap * kIn + in], stored[(out * kIn + in) * kTaps + tap]);
        ASSERT_EQ(by_phase[(kTapsOfPhase - 1 - tap / kStride) * kIn + in], stored[(in * kOut + out) * kTaps + tap]);
      }
    }
  }
}

}  // namespace
}  // namespace myna::test
