#include <array>

#include "ops/every_target.h"

namespace myna::test {
namespace {

using Transfers = EveryTarget;

TEST_P(Transfers, AnySizeComesBack) {
  for (const int count : {1, 1025, 600'000}) {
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

TEST_P(Transfers, MemoryMayBeDroppedRightAfterItsLastUse) {
  const Buffer sum = ops->zeros(1, 3);
  for (int i = 0; i < 4; ++i) ops->add(sum, ops->constant(std::array{1.0F, 2.0F, 3.0F}, 3));
  EXPECT_THAT(values(sum), testing::ElementsAre(4, 8, 12));
  ops.reset();  // And it may outlive its device.
}

TEST_ON_EVERY_TARGET(Transfers);

TEST(Device, NamesAreChecked) {
  for (const char* name : {"", "gpu", "CPU", "cuda:", "cuda:-1", "cuda:1x", "cuda:99999999999", "cuda0"})
    EXPECT_ERROR(choose_device(name), "expected auto, cpu, cuda or cuda:N");
  EXPECT_EQ(choose_device("cpu").description, "cpu");
  EXPECT_THROW(choose_device("cuda:1000"), Error);
}

}  // namespace
}  // namespace myna::test
