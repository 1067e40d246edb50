#include "nn/weights.h"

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

}  // namespace
}  // namespace myna::test
