#include <array>
#include <thread>

#include "core/shared_library.h"
#include "emulator/counts.h"
#include "ops/device.h"
#include "support/files.h"
#include "support/random_weights.h"

namespace myna::test {
namespace {

class Module : public ::testing::Test {
 protected:
  // Like a decoding step: tables go up, ops run, and one result comes down.
  float step(float value, int rows = 1, float factor = 2) {
    const ScratchScope scratch(*ops);
    const Tensor x = ops->upload(std::vector(rows * 4, value), 4);
    ops->scale(x, factor);
    for (int layer = 0; layer < 5; ++layer) ops->add(x, ops->normalize(x, norm));
    return ops->download(x).back();
  }

  std::unique_ptr<Ops> ops = make_ops(choose_device("cuda"), 1);
  Norm norm{.scale = ops->constant(std::vector(4, 1.0F), 4), .epsilon = 0, .centered = false};
  EmulatorCounts& counts =
      *SharedLibrary::module("cuda").function<decltype(myna_emulator_counts)>("myna_emulator_counts")();
};

TEST_F(Module, NamesItsDevices) {
  EXPECT_EQ(choose_device("auto").description, "cuda:0 (emulator)");
  EXPECT_EQ(choose_device("cuda:0").kind, Device::Kind::cuda);
  EXPECT_EQ(choose_device("cpu").kind, Device::Kind::cpu);
  EXPECT_ERROR(choose_device("cuda:1"), "cuda:1, but this machine has 1 GPU");
  EXPECT_EQ(ops->name(), "CUDA (emulator)");
}

TEST_F(Module, StepsReplayAsAGraphForEachBatchSize) {
  step(1);  // This one also uploads the norm.
  for (const int rows : {1, 3, 1, 3}) step(1, rows);
  counts = {};
  for (const int rows : {1, 3, 3, 1}) EXPECT_FLOAT_EQ(step(10.0F * rows, rows), 20.0F * rows + 5);
  EXPECT_EQ(counts.graph_launches, 4);
  EXPECT_EQ(counts.single_launches + counts.graphs_built + counts.patches, 0);
}

TEST_F(Module, AChangedArgumentIsPatchedIn) {
  for (int i = 0; i < 3; ++i) step(1);
  counts = {};
  EXPECT_FLOAT_EQ(step(1, 1, 7), 12);
  EXPECT_FLOAT_EQ(step(1, 1, 2), 7);
  EXPECT_EQ(counts.patches, 2);
  EXPECT_EQ(counts.single_launches + counts.graphs_built, 0);
}

TEST_F(Module, LongGraphsPushOutTheOldest) {
  const Buffer x = ops->zeros(1, 1);
  const auto run = [&](int launches) {
    for (int i = 0; i < launches; ++i) ops->scale(x, 1);
    ops->download(x);
  };
  run(0);  // Uploads the norm.
  for (const int launches : {500, 500, 8000, 8000, 8001, 8001}) run(launches);
  counts = {};
  run(500);
  EXPECT_EQ(counts.graph_launches, 0);
  run(8000);
  EXPECT_EQ(counts.graph_launches, 1);
  EXPECT_EQ(counts.graphs_built, 0);
}

TEST_F(Module, AGatedProjectionOfOneRowIsOneKernel) {
  std::mt19937 random(1);
  const RandomWeights weights(random, ElementType::q8_0, 16, 64);
  const Linear layer{ops->pack({.parts = std::array{weights.tensor()}, .precision = Precision::f16})};
  const Norm wide_norm{.scale = ops->constant(std::vector(64, 1.0F), 64)};
  const Buffer x = ops->zeros(1, 64);
  ops->download(x);
  counts = {};
  ops->download(ops->project(x, {wide_norm, layer, Activation::silu, &layer}));
  EXPECT_EQ(counts.single_launches, 2);  // The other is the download.
}

TEST_F(Module, RunningOutOfMemoryLosesNothing) {
  const Buffer kept = ops->constant(std::array{1.0F, 2.0F}, 2);
  const std::size_t free = ops->free_memory();
  Memory most = ops->allocate(free / 4 * 3);
  ops->scale(kept, 3);
  EXPECT_THROW(ops->allocate(free / 2), OutOfDeviceMemory);
  EXPECT_ERROR(ops->temporary(1 << 20, 1 << 10), "the GPU is out of memory: 8192 MiB more are needed");
  most.reset();
  EXPECT_NO_THROW(ops->allocate(free / 2));
  EXPECT_EQ(ops->free_memory(), free);
  EXPECT_THAT(ops->download(kept), testing::ElementsAre(3, 6));
}

TEST_F(Module, ANewThreadChoosesTheDeviceBeforeItUsesOrDropsIt) {
  std::thread([&] { EXPECT_FLOAT_EQ(step(1), 7); }).join();
  std::thread([&] { ops.reset(); }).join();
}

TEST_F(Module, AStepRunsWithoutRoomForItsGraph) {
  step(1, 300);  // Takes the scratch memory, and builds no graph that the later steps could use.
  const Memory half = ops->allocate(ops->free_memory() / 2);
  const Memory rest = ops->allocate(ops->free_memory());
  counts = {};
  for (int i = 0; i < 3; ++i) EXPECT_FLOAT_EQ(step(10), 25);
  EXPECT_EQ(counts.graph_launches, 0);
}

}  // namespace
}  // namespace myna::test
