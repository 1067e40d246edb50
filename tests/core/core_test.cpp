#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cmath>
#include <fstream>
#include <iostream>

#include "core/arena.h"
#include "core/files.h"
#include "core/half.h"
#include "core/mapped_file.h"
#include "core/out_of_memory.h"
#include "core/platform/cgroup.h"
#include "core/platform/memory_file.h"
#include "core/prefaulter.h"
#include "core/shared_library.h"
#include "support/files.h"

namespace myna::test {
namespace {

TEST(Half, EveryValueSurvivesARoundTrip) {
  for (std::uint32_t bits = 0; bits <= 0xFFFF; ++bits) {
    ASSERT_TRUE(std::isnan(f16_to_float(bits)) || float_to_f16(f16_to_float(bits)) == bits) << bits;
    ASSERT_TRUE(std::isnan(bf16_to_float(bits)) || float_to_bf16(bf16_to_float(bits)) == bits) << bits;
  }
}

TEST(MemoryFile, OpensByItsPathAndOutlivesItselfWhileOpen) {
  std::ifstream reader;
  {
    const MemoryFile file("first second");
    EXPECT_EQ(read_file(file.path(), 100), "first second");
    reader.open(file.path());
  }
  std::string word;
  reader >> word;
  EXPECT_EQ(word, "first");
}

TEST(Half, RoundsTiesToEvenAndOverflowsToInfinity) {
  EXPECT_EQ(f16_to_float(float_to_f16(2049)), 2048);
  EXPECT_EQ(f16_to_float(float_to_f16(2051)), 2052);
  EXPECT_EQ(bf16_to_float(float_to_bf16(257)), 256);
  EXPECT_TRUE(std::isinf(f16_to_float(float_to_f16(65520))));
}

TEST(Cgroup, TheTightestLimitsOfAGroupAndItsParentsHold) {
  const test::TemporaryFolder root;
  std::filesystem::create_directories(root / "slice/service");
  write_file_atomically(root / "membership", "1:name=other:/\n0::/slice/service\n");
  EXPECT_TRUE(std::isinf(read_cgroup_limits(root.path(), root / "membership").cores));
  write_file_atomically(root / "slice/cpu.max", "150000 100000\n");
  write_file_atomically(root / "slice/memory.max", "max\n");
  write_file_atomically(root / "slice/service/cpu.max", "max 100000\n");
  write_file_atomically(root / "slice/service/memory.max", "1000\n");
  write_file_atomically(root / "slice/service/memory.stat", "file 600\nanon 300\n");
  EXPECT_THAT(read_cgroup_limits(root.path(), root / "membership"), testing::FieldsAre(1.5, 700));
}

TEST(Memory, AnImpossibleSizeIsALackOfMemory) {
  for (const std::size_t bytes : {std::size_t{1} << 60, ~std::size_t{0}})
    EXPECT_THROW(allocate_host(bytes), OutOfMemory);
}

TEST(SharedLibrary, LooksForModulesWhereItIsTold) {
  const test::TemporaryFolder folder;
  write_file_atomically(folder / "libmyna-fake.so", "");
  setenv("MYNA_MODULES", folder.path().c_str(), 1);
  EXPECT_EQ(SharedLibrary::module_path("fake"), folder / "libmyna-fake.so");
  setenv("MYNA_MODULES", "", 1);
  EXPECT_EQ(SharedLibrary::module_path("fake"), "");
}

TEST(Arena, AllocatesOnlyTheFirstTime) {
  int allocations = 0;
  Arena arena([&](std::size_t bytes) {
    ++allocations;
    return allocate_host(bytes);
  });
  const Arena::Mark start = arena.mark();
  for (int round = 0; round < 3; ++round) {
    const std::byte* small = arena.take(1);
    EXPECT_EQ(arena.take(1), small + kCacheLine);
    arena.take(std::size_t{200} << 20);
    arena.rewind(start);
    EXPECT_EQ(allocations, 2);
  }
}

TEST(Files, AreReplacedWholeAndReadWithinALimit) {
  const TemporaryFolder folder;
  write_file_atomically(folder / "a b.txt", "old");
  write_file_atomically(folder / "a b.txt", "newer");
  EXPECT_EQ(read_file(folder / "a b.txt", 5), "newer");
  EXPECT_EQ(MappedFile(folder / "a b.txt").bytes().size(), 5);
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(folder.path()), {}), 1);
  EXPECT_ERROR(read_file(folder / "a b.txt", 4), "a b.txt");
  EXPECT_ERROR(write_file_atomically(folder / "missing/x", ""), "missing/x");
}

TEST(Files, StandardInputMayBeASocket) {
  const auto print_input = [] {
    std::array<int, 2> ends{};
    if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()) != 0 || write(ends[0], "sent", 4) != 4) std::_Exit(1);
    close(ends[0]);
    dup2(ends[1], STDIN_FILENO);
    std::cerr << read_file("/dev/stdin", 4);
    std::_Exit(0);
  };
  EXPECT_EXIT(print_input(), testing::ExitedWithCode(0), "^sent$");
}

TEST(Prefaulter, NeverWritesToWhatItHasHandedOut) {
  constexpr std::size_t kBytes = 5 * kHugePage + 100;
  const Memory memory = allocate_host(kBytes);
  const std::span block(memory.get(), kBytes);
  Prefaulter prefaulter(block);
  for (std::size_t used = 0; const std::size_t bytes : {std::size_t{1}, kHugePage + 1, 3 * kHugePage + 1, kBytes}) {
    prefaulter.reach(ThreadPool(3), bytes);
    std::ranges::fill(block.subspan(used, bytes - used), std::byte{1});
    used = bytes;
  }
  EXPECT_EQ(std::ranges::count(block, std::byte{1}), kBytes);
}

}  // namespace
}  // namespace myna::test
