#include "core/threads/core_choice.h"

#include <fmt/format.h>

#include <cstdlib>
#include <numeric>

#include "core/files.h"
#include "support/files.h"

namespace myna::test {
namespace {

using testing::ElementsAre;
using testing::UnorderedElementsAre;

std::vector<int> first_processors(int count) {
  std::vector<int> processors(count);
  std::iota(processors.begin(), processors.end(), 0);
  return processors;
}

// hwloc reads a made-up machine from these variables, in place of the real one.
std::vector<Core> read_with(const char* variable, const std::string& value) {
  setenv(variable, value.c_str(), 1);
  std::vector<Core> cores = read_topology();
  unsetenv(variable);
  return cores;
}

class CoreChoiceTest : public testing::Test {
 protected:
  void SetUp() override {
    if (server.empty()) GTEST_SKIP() << "this build has no hwloc";
  }

  // One core of each speed, in which the first has two logical processors.
  std::vector<Core> hybrid(std::string_view fact, const std::vector<int>& speeds) const {
    const auto object = [](std::string_view type, int index, int mask) {
      return fmt::format(R"(<object type="{}" os_index="{}" cpuset="{:#x}" complete_cpuset="{:#x}" )"
                         R"(nodeset="0x1" complete_nodeset="0x1")",
                         type, index, mask, mask);
    };
    const int all = (2 << speeds.size()) - 1;
    std::string objects = object("Machine", 0, all) + ">" + object("NUMANode", 0, all) + "/>";
    std::string kinds;
    for (int core = 0; core < std::ssize(speeds); ++core) {
      const int mask = core == 0 ? 3 : 2 << core;
      objects += object("Core", core, mask) + ">" + (core == 0 ? object("PU", 0, 1) + "/>" : "") +
                 object("PU", core + 1, 2 << core) + "/></object>";
      kinds +=
          fmt::format(R"(<cpukind cpuset="{:#x}"><info name="{}" value="{}"/></cpukind>)", mask, fact, speeds[core]);
    }
    write_file_atomically(folder / "machine.xml",
                          R"(<topology version="2.0">)" + objects + "</object>" + kinds + "</topology>");
    return read_with("HWLOC_XMLFILE", folder / "machine.xml");
  }

  TemporaryFolder folder;
  // Two sockets of three cores. As on Linux, the SMT sibling of processor i is i + 6.
  std::vector<Core> server =
      read_with("HWLOC_SYNTHETIC", "pack:2 numa:1 core:3 pu:2(indexes=0,6,1,7,2,8,3,9,4,10,5,11)");
};

TEST_F(CoreChoiceTest, CountsThePhysicalCoresWithinTheMask) {
  EXPECT_EQ(CoreChoice(server, first_processors(12)).count(), 6);
  EXPECT_EQ(CoreChoice(server, first_processors(4)).count(), 4);
  EXPECT_EQ(CoreChoice(server, {0, 1, 6, 7}).count(), 2);
}

TEST_F(CoreChoiceTest, OnlyALoopThatFillsTheCoresIsHeldToNodes) {
  const CoreChoice choice(server, first_processors(12));
  EXPECT_THAT(choice.processors_for(2, 6), UnorderedElementsAre(0, 1, 2, 6, 7, 8));
  EXPECT_THAT(choice.processors_for(3, 6), UnorderedElementsAre(3, 4, 5, 9, 10, 11));
  EXPECT_EQ(choice.processors_for(1, 2), first_processors(12));
  EXPECT_EQ(choice.processors_for(11, 12), first_processors(12));
  EXPECT_THAT(CoreChoice(server, {0, 4, 5}).processors_for(1, 3), ElementsAre(4, 5));
}

TEST_F(CoreChoiceTest, UsesEfficiencyCoresButNotFarSlowerOnes) {
  for (const auto& cores : {hybrid("FrequencyMaxMHz", {4800, 3800, 2500}), hybrid("LinuxCapacity", {1024, 870, 410})}) {
    const CoreChoice choice(cores, first_processors(4));
    EXPECT_EQ(choice.count(), 2);
    EXPECT_THAT(choice.processors_for(1, 2), ElementsAre(0, 1, 2));
    EXPECT_THAT(choice.processors_for(1, 4), ElementsAre(0, 1, 2, 3));
    EXPECT_EQ(CoreChoice(cores, {3}).count(), 1);
  }
}

TEST(CoreChoice, TakesUnknownProcessorsForCores) {
  const CoreChoice choice({}, {2, 3, 5});
  EXPECT_EQ(choice.count(), 3);
  EXPECT_THAT(choice.processors_for(1, 3), ElementsAre(2, 3, 5));
}

}  // namespace
}  // namespace myna::test
