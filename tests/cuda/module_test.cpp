#include <array>
#include <thread>

#include "core/shared_library.h"
#include "emulator/counts.h"
#include "emulator/faults.h"
#include "nn/kv_cache.h"
#include "ops/device.h"
#include "support/files.h"
#include "support/random_weights.h"

namespace myna::test {
namespace {

class Module : public ::testing::Test {
 protected:
  void TearDown() override { faults = {}; }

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
  EmulatorFaults& faults =
      *SharedLibrary::module("cuda").function<decltype(myna_emulator_faults)>("myna_emulator_faults")();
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

TEST_F(Module, AttentionIsOneKernelALayerThatStaysTheSameAsSequencesGrow) {
  constexpr int kLayers = 8;
  constexpr int kSize = 64;
  const auto cache = std::make_shared<KvCache>(*ops, CacheShape{CacheType::f16, kLayers, 1, kSize, 64});
  std::vector texts(2, KvSequence(cache));
  const Buffer qkv = ops->zeros(2, 4 * kSize);
  const auto decode_at = [&](int length) {
    const ScratchScope scratch(*ops);
    PagedBatchBuilder builder;
    for (KvSequence& text : texts) {
      text.extend(*ops, length - text.length());
      builder.add(text, 1);
    }
    const PagedBatch batch = builder.upload(*ops);
    Tensor out;
    for (int layer = 0; layer < kLayers; ++layer)
      out = ops->self_attention(qkv, {}, cache->layer(layer), batch, {Mask::causal});
    ops->download(out);
  };
  decode_at(257);  // This one also uploads the norm.
  counts = {};
  decode_at(258);
  EXPECT_EQ(counts.single_launches, kLayers + 2);  // The others copy the tables and the result.
  decode_at(259);

  counts = {};
  for (const int length : {260, 272}) decode_at(length);
  EXPECT_EQ(counts.patches, 0);
  for (const int length : {273, 385, 512}) decode_at(length);
  EXPECT_LE(counts.patches, 3 * 2);  // The copies change with the page table's size.
  EXPECT_EQ(counts.single_launches + counts.graphs_built, 0);
}

TEST_F(Module, LatentAttentionStaysOneGraphAsASequenceGrows) {
  constexpr int kLayers = 2, kHeads = 2, kLatent = 272;
  std::mt19937 random(1);
  std::vector<Linear> heads(kHeads);
  for (Linear& head : heads) {
    const RandomWeights weights(random, ElementType::q8_0, 16, 256);
    head = {ops->pack({.parts = std::array{weights.tensor()}, .precision = Precision::f16})};
  }
  const auto cache = std::make_shared<KvCache>(*ops, CacheShape{CacheType::f16, kLayers, 1, kLatent, 32, 256});
  KvSequence text(cache);
  const Buffer qkv = ops->zeros(1, (kHeads + 1) * kLatent + 256), out = ops->zeros(kHeads, 16);
  const auto decode_at = [&](int length) {
    const ScratchScope scratch(*ops);
    PagedBatchBuilder builder;
    text.extend(*ops, length - text.length());
    builder.add(text, 1);
    const PagedBatch batch = builder.upload(*ops);
    for (int layer = 0; layer < kLayers; ++layer) {
      const Tensor attended = ops->self_attention(qkv, {}, cache->layer(layer), batch, {Mask::causal});
      ops->linear_by_heads(attended.reshaped(256), heads, out);
    }
    ops->download(out);
  };
  decode_at(257);  // This one also uploads the table of the heads' weights.
  counts = {};
  decode_at(258);
  EXPECT_EQ(counts.single_launches, 4 * kLayers + 2);  // The cache's write, attention, its merge and all heads' layers.
  decode_at(259);

  counts = {};
  for (const int length : {260, 385, 512}) decode_at(length);
  EXPECT_EQ(counts.graph_launches, 3);
  EXPECT_EQ(counts.single_launches + counts.graphs_built, 0);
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

TEST_F(Module, ALaunchThatRunsOutOfMemoryLosesNothing) {
  for (const int room : {0, 1, 5, 19}) {
    const Buffer sum = ops->constant(std::array{1.0F, 2.0F}, 2);
    for (int i = 0; i < 10; ++i) ops->add(sum, ops->upload(std::array{1.0F, 10.0F}, 2));
    faults.launches_with_room = room;
    EXPECT_THROW(ops->allocate(1), OutOfDeviceMemory);
    EXPECT_THROW(ops->download(sum), OutOfDeviceMemory);
    faults = {};
    EXPECT_THAT(ops->download(sum), testing::ElementsAre(11, 102));
  }
}

TEST_F(Module, AGraphThatCannotStartLosesNothing) {
  const Buffer x = ops->constant(std::array{1.0F}, 1);
  const auto double_often = [&] {
    for (int i = 0; i < 10; ++i) ops->scale(x, 2);
    return ops->download(x).front();
  };
  ops->download(x);
  double_often();
  double_often();
  faults.launches_with_room = 0;
  EXPECT_THROW(double_often(), OutOfDeviceMemory);
  faults = {};
  EXPECT_EQ(ops->download(x).front(), 0x1p30F);
}

TEST_F(Module, AKernelWhoseCodeHasNoRoomHoldsUpNoOther) {
  const Buffer x = ops->constant(std::array{1.0F, 2.0F}, 2);
  ops->scale(x, 2);
  faults.has_room_for_code = false;
  EXPECT_THROW(ops->softmax(x), OutOfDeviceMemory);
  ops->scale(x, 3);
  EXPECT_THAT(ops->download(x), testing::ElementsAre(6, 12));
}

TEST_F(Module, ALostDeviceSaysSoAndIsPassedOver) {
  faults.is_lost = true;
  const auto says_so = testing::ThrowsMessage<DeviceLost>(
      testing::HasSubstr("the GPU has failed (an illegal address); restart the program"));
  EXPECT_THAT([&] { step(1); }, says_so);
  EXPECT_THAT([&] { ops->allocate(1); }, says_so);
  EXPECT_THAT([] { choose_device("cuda"); }, says_so);
  EXPECT_EQ(choose_device("auto").kind, Device::Kind::cpu);
  ops.reset();
}

// The emulator itself ends the program if a call is made in another context than its own.
TEST_F(Module, TheCallersContextIsPutBack) {
  const SharedLibrary driver = SharedLibrary::module("cuda");
  int of_another_gpu = 0;
  for (void* own : {static_cast<void*>(&of_another_gpu), static_cast<void*>(nullptr)}) {
    driver.function<int(void*)>("cuCtxSetCurrent")(own);
    const auto current = [&] {
      void* context = nullptr;
      driver.function<int(void**)>("cuCtxGetCurrent")(&context);
      return context;
    };
    ops = make_ops(choose_device("cuda"), 1);
    EXPECT_EQ(current(), own);
    for (int i = 0; i < 3; ++i) step(1);  // These build a graph.
    std::mt19937 random(1);
    const RandomWeights weights(random, ElementType::q8_0, 16, 64);
    Matrix matrix = ops->pack({std::array{weights.tensor()}, Precision::f16});
    ops->download(ops->linear(ops->zeros(200, 64), {matrix}));  // This one takes cuBLASLt.
    EXPECT_THROW(ops->allocate(2 * ops->free_memory()), OutOfDeviceMemory);
    EXPECT_EQ(current(), own);
    ops.reset();
    matrix.reset();
    EXPECT_EQ(current(), own);
  }
}

TEST_F(Module, ConsecutiveUploadsAreOneKernel) {
  step(1);
  counts = {};
  const Tensor first = ops->upload(std::vector(3, 1.0F), 3);
  const Tensor second = ops->upload(std::vector(3000, 2.0F), 3000);
  const Tensor third = ops->upload(std::vector(1, 3.0F), 1);
  EXPECT_THAT(ops->download(second), testing::Each(2));
  EXPECT_EQ(counts.single_launches, 2);  // The other is the download.
  EXPECT_THAT(ops->download(first), testing::Each(1));
  EXPECT_THAT(ops->download(third), testing::Each(3));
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
