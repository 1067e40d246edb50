#include <array>

#include "blocks/encode.h"
#include "ops/every_target.h"
#include "support/random_weights.h"

namespace myna::test {
namespace {

class Transfers : public EveryTarget {
 protected:
  // The error of some rows of a matrix once it is packed.
  double packing_error(const StoredTensor& matrix, Precision precision, const std::vector<int>& rows) {
    std::vector<float> expected(rows.size() * matrix.columns());
    for (std::size_t i = 0; i < rows.size(); ++i)
      decode_values(matrix.type, matrix.row(rows[i]),
                    std::span(expected).subspan(i * matrix.columns(), matrix.columns()));
    const Matrix packed = ops->pack({{&matrix, 1}, precision});
    return relative_error(values(ops->look_up(packed, ops->upload_table(rows))), expected);
  }
};

TEST_P(Transfers, AnySizeComesBack) {
  for (const int count : {1, 1025, 600'000, 7'000'000}) {
    const std::vector<float> sent = random_floats(random, count);
    EXPECT_EQ(values(ops->upload(sent, 1)), sent);
  }
  std::vector<char> letters;
  ops->download_table(ops->upload_table(std::array{'a', 'b', 'c'}), letters);
  EXPECT_THAT(letters, testing::ElementsAre('a', 'b', 'c'));
}

// An empty vector has no address, which memcpy forbids.
TEST_P(Transfers, NoRowsComeBackAsNone) { EXPECT_TRUE(ops->download(ops->upload({}, 4)).empty()); }

TEST_P(Transfers, ManyUploadsMayPrecedeADownload) {
  std::vector<Tensor> uploaded(12);
  for (int i = 0; i < 12; ++i) uploaded[i] = ops->upload(std::vector(300'000, static_cast<float>(i)), 1);
  for (int i = 0; i < 12; ++i) EXPECT_THAT(values(uploaded[i].slice_rows(299'999, 1)), testing::ElementsAre(i));
}

TEST_P(Transfers, TheLatestUploadToAPlaceWins) {
  for (int count = 1; count <= 30; ++count) {
    for (int i = 0; i < count; ++i) {
      const ScratchScope scratch(*ops);
      const Tensor x = ops->upload(std::vector(40 - i, static_cast<float>(i)), 1);
      if (i == count - 1) {
        EXPECT_THAT(values(x), testing::Each(i));
      }
    }
  }
}

// A GPU takes weights through a few pinned buffers, which these matrices fill more than once.
TEST_P(Transfers, LargeMatricesArriveWhole) {
  if (!on_gpu()) GTEST_SKIP() << "only a GPU's weights are uploaded";
  for (const ElementType type : {ElementType::f32, ElementType::f16, ElementType::q8_0}) {
    constexpr int kColumns = 4000;
    constexpr int kDistinctRows = 7;
    const RandomWeights few(random, type, kDistinctRows, kColumns);
    const int repeats =
        static_cast<int>((type == ElementType::q8_0 ? 9'000'000 : 26'000'000) / few.tensor().bytes.size());
    std::vector<std::byte> bytes;
    for (int i = 0; i < repeats; ++i) bytes.insert(bytes.end(), few.tensor().bytes.begin(), few.tensor().bytes.end());
    const int rows = repeats * kDistinctRows;
    const StoredTensor matrix{type, {rows, kColumns}, bytes};
    EXPECT_LT(packing_error(matrix, Precision::f16, {0, rows / 4, rows / 2, rows / 4 * 3, rows - 1}), 1e-3);
  }
}

TEST_P(Transfers, OneWeightPastTheRangeOfF16IsKept) {
  if (!on_gpu()) GTEST_SKIP() << "only a GPU decodes weights to F16";
  using enum ElementType;
  for (const ElementType type : {f32, bf16, q8_0, q4_0, q4_k, q6_k, iq4_xs}) {
    for (const float large : {6e4F, 7e4F, -1e5F}) {
      std::vector<float> weights = random_floats(random, 20 * 256);
      const int row = pick(0, 19);
      weights[row * 256 + pick(0, 255)] = large;
      std::vector<std::byte> bytes(byte_count(type, std::ssize(weights)));
      encode_values(type, weights, bytes.data());
      EXPECT_LT(packing_error({type, {20, 256}, bytes}, Precision::f16, {row, 19 - row}), 2e-3) << traits(type).name;
    }
  }
}

TEST_P(Transfers, MemoryMayBeDroppedRightAfterItsLastUse) {
  const Buffer sum = ops->zeros(1, 3);
  for (int i = 0; i < 4; ++i) ops->add(sum, ops->constant(std::array{1.0F, 2.0F, 3.0F}, 3));
  EXPECT_THAT(values(sum), testing::ElementsAre(4, 8, 12));
  ops.reset();  // And it may outlive its device.
}

TEST_ON_EVERY_TARGET(Transfers);

TEST(Device, NamesAreChecked) {
  for (const char* name : {"", "gpu", "CPU", "cuda:", "cuda:-1", "cuda:1x", "cuda:99999999999", "cuda0"})
    EXPECT_ERROR(choose_device(name), "expected auto, cpu, cuda[:N] or vulkan[:N]");
  EXPECT_EQ(choose_device("cpu").description, "cpu");
  EXPECT_THROW(choose_device("cuda:1000"), Error);
}

}  // namespace
}  // namespace myna::test
