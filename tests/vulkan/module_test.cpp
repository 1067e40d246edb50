#include <array>
#include <cstdlib>
#include <filesystem>

#include "core/files.h"
#include "ops/gpu/cache_files.h"
#include "ops/gpus.h"
#include "support/files.h"

namespace myna::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

// The first device, under faulty_layer.cpp, which makes it pass for a separate card.
class VulkanModule : public ::testing::Test {
 protected:
  static std::filesystem::path file(std::string_view name) {
    static const TemporaryFolder folder;
    return folder.path() / name;
  }

  static void set_fault(std::string_view name) { write_file_atomically(file(name), ""); }

  static void SetUpTestSuite() {
    for (const char* name : {"MYNA_MODULES", "VK_LAYER_PATH"}) setenv(name, MYNA_LAYER_FOLDER, 1);
    for (const char* name : {"MYNA_VULKAN_FAULTS", "XDG_CACHE_HOME"}) setenv(name, file("").c_str(), 1);
    setenv("VK_INSTANCE_LAYERS", "VK_LAYER_MYNA_faulty", 1);
    setenv("MESA_SHADER_CACHE_DISABLE", "true", 1);
    set_fault("discrete");
  }

  void SetUp() override {
    try {
      ops = make_ops(choose_device("vulkan"), 1);
    } catch (const Error& error) {
      GTEST_SKIP() << error.what();
    }
  }

  // Like a decoding step: values go up, ops run, and a result comes down.
  float step(float value, int rows = 1, float factor = 2) const {
    const ScratchScope scratch(*ops);
    const Tensor x = ops->upload(std::vector(rows * 4, value), 4);
    for (int layer = 0; layer < 3; ++layer) ops->scale(x, factor);
    return ops->download(x).back();
  }

  std::unique_ptr<Ops> ops;
};

TEST_F(VulkanModule, NamesItsDevices) {
  EXPECT_THAT(choose_device("vulkan:0").description, testing::StartsWith("vulkan:0 ("));
  EXPECT_THAT(ops->name(), testing::StartsWith("Vulkan ("));
  EXPECT_ERROR(choose_device("vulkan:99"), "vulkan:99, but this machine has");
}

TEST_F(VulkanModule, AutoTakesOnlyAProvenDevice) {
  GpuFacts facts = find_gpus(Device::Kind::vulkan).front().facts;
  EXPECT_EQ(choose_device("auto").description, "cpu");
  record_standing(facts, true);
  EXPECT_EQ(choose_device("auto").kind, Device::Kind::vulkan);

  facts.driver += " and older";
  record_standing(facts, true);
  EXPECT_THAT(choose_device("auto").description,
              HasSubstr("cpu (the GPU cannot be used: its driver, its features or Myna has changed"));
  facts.is_software = true;
  EXPECT_EQ(standing_of(facts), GpuStanding::unproven);
  record_standing(facts, false);
  EXPECT_EQ(choose_device("auto").description, "cpu");
}

TEST_F(VulkanModule, AProofHoldsForOneCardAndItsFeatures) {
  const GpuFacts facts = find_gpus(Device::Kind::vulkan).front().facts;
  EXPECT_EQ(facts.uuid.size(), 32);
  GpuFacts twin = facts, with_more = facts;
  twin.uuid = "another";
  with_more.features += ", more";
  record_standing(facts, true);
  EXPECT_EQ(standing_of(twin), GpuStanding::unproven);
  EXPECT_EQ(standing_of(with_more), GpuStanding::outdated);
  record_standing(twin, false);
  EXPECT_EQ(standing_of(facts), GpuStanding::proven);
  record_standing(facts, false);
}

TEST_F(VulkanModule, AStepIsRecordedOnceForEachBatchSize) {
  step(1);  // This one also clears the memory for temporaries.
  set_fault("recorded");
  for (const int rows : {1, 3, 3, 1, 1}) EXPECT_EQ(step(10.0F * rows, rows), 80.0F * rows);
  EXPECT_EQ(file_size(file("recorded")), 2);
  EXPECT_EQ(step(1, 1, 3), 27);
  EXPECT_EQ(file_size(file("recorded")), 3);
  for (int rows = 100; rows >= 1; --rows) EXPECT_EQ(step(static_cast<float>(rows), rows), 8.0F * rows);
  remove(file("recorded"));
}

TEST_F(VulkanModule, RunningOutOfMemoryLosesNothing) {
  const Buffer kept = ops->constant(std::array{1.0F, 2.0F}, 2);
  ops->scale(kept, 3);
  set_fault("full");
  EXPECT_THROW(ops->allocate(std::size_t{600} << 20), OutOfDeviceMemory);
  EXPECT_ERROR(ops->allocate(std::size_t{600} << 20), "the GPU is out of memory: 600 MiB more are needed");
  remove(file("full"));
  EXPECT_THROW(ops->allocate(std::size_t{1} << 50), OutOfDeviceMemory);
  EXPECT_THAT(ops->download(kept), ElementsAre(3, 6));
}

TEST_F(VulkanModule, ALostDeviceSaysSoAndCanBeOpenedAgain) {
  const Buffer outlives_it = ops->zeros(1, 4);
  set_fault("lost");
  EXPECT_THROW(step(1), DeviceReset);
  remove(file("lost"));
  EXPECT_THROW(step(1), DeviceReset);
  ops = make_ops(choose_device("vulkan"), 1);
  EXPECT_EQ(step(1), 8);
}

TEST_F(VulkanModule, AStepThatWasDroppedInSilenceGivesNoResult) {
  for (const float value : {1.0F, 2.0F}) EXPECT_EQ(step(value), 8 * value);
  set_fault("dropped");
  EXPECT_THROW(step(3), DeviceReset);
  remove(file("dropped"));
  EXPECT_THROW(step(3), DeviceReset);
  ops = make_ops(choose_device("vulkan"), 1);
  EXPECT_EQ(step(3), 24);
}

TEST_F(VulkanModule, PipelinesAreSavedAndADamagedFileIsReplaced) {
  const auto reopen_and_step = [&] {
    set_fault("lost");
    EXPECT_THROW(step(1), DeviceReset);
    remove(file("lost"));
    ops = make_ops(choose_device("vulkan"), 1);
    EXPECT_EQ(step(1), 8);
    ops = make_ops(choose_device("vulkan"), 1);  // Closing a model saves them.
  };
  reopen_and_step();
  const auto files = std::filesystem::directory_iterator(gpu::cache_file(""));
  const auto saved = std::ranges::find(files, ".pipelines", [](const auto& one) { return one.path().extension(); });
  ASSERT_NE(saved, end(files));
  const std::string whole = read_file(*saved, 1 << 28);
  for (const std::string& damaged : {std::string(), whole.substr(0, whole.size() - 1), std::string(500, 'x')}) {
    ops.reset();
    write_file_atomically(*saved, damaged);
    ops = make_ops(choose_device("vulkan"), 1);
    reopen_and_step();
    EXPECT_NE(read_file(*saved, 1 << 28), damaged);
  }
}

}  // namespace
}  // namespace myna::test
