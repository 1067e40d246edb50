#include "core/mapped_file.h"

#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <future>
#include <thread>

#include "core/files.h"
#include "core/thread_pool.h"
#include "support/files.h"
#include "support/overwriting.h"

namespace myna::test {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kSize = 1 << 20;

std::size_t count_original_bytes(std::span<const std::byte> bytes) { return std::ranges::count(bytes, std::byte{'a'}); }

class MappedFileTest : public ::testing::Test {
 protected:
  MappedFileTest() { write(path); }

  static void write(const fs::path& where) {
    write_file_atomically(where, std::string(kSize, 'a'));
    make_old(where);
  }

  // Faults as a host program would in a mapping of its own, while Myna has another file mapped.
  void fault_in_foreign_mapping() const {
    const MappedFile guarded(path);
    write(folder / "other");
    const void* address = mmap(nullptr, kSize, PROT_READ, MAP_PRIVATE, open((folder / "other").c_str(), O_RDONLY), 0);
    truncate_file(folder / "other");
    _exit(*static_cast<const volatile char*>(address));
  }

  TemporaryFolder folder;
  fs::path path = folder / "model.gguf";
};

TEST_F(MappedFileTest, ATruncatedFileReadsAsZerosAndIsReported) {
  const MappedFile file(path);
  write(folder / "other");
  const MappedFile other(folder / "other");
  file.require_unchanged();
  truncate_file(path);
  EXPECT_EQ(count_original_bytes(file.bytes()), 0);
  EXPECT_ERROR(file.require_unchanged(), path.string() + " was overwritten while it was in use");
  EXPECT_EQ(count_original_bytes(other.bytes()), kSize);
  other.require_unchanged();
}

TEST_F(MappedFileTest, AFileRewrittenInPlaceIsReported) {
  const MappedFile file(path);
  rewrite_in_place(path);
  EXPECT_ERROR(file.require_unchanged(), "model.gguf was overwritten");
}

TEST_F(MappedFileTest, AFaultIsReportedEvenIfTheSizeAndTheDateAreRestored) {
  const MappedFile file(path);
  const auto date = last_write_time(path);
  truncate_file(path);
  EXPECT_EQ(count_original_bytes(file.bytes()), 0);
  resize_file(path, kSize);
  last_write_time(path, date);
  EXPECT_ERROR(file.require_unchanged(), "model.gguf: it was cut short");
}

TEST_F(MappedFileTest, ReplacingOrDeletingTheFileDoesNoHarm) {
  const MappedFile file(path);
  write_file_atomically(path, "another model");
  file.require_unchanged();
  fs::remove(path);
  file.require_unchanged();
  EXPECT_EQ(count_original_bytes(file.bytes()), kSize);
}

TEST_F(MappedFileTest, TheChangeIsTheErrorWhateverTheReaderMadeOfIt) {
  const MappedFiles files{std::make_shared<const MappedFile>(path)};
  EXPECT_EQ(read_unchanged(files, [] { return 7; }), 7);
  EXPECT_ERROR(read_unchanged(files, [] { fail("it is damaged"); }), "it is damaged");
  const auto read = [&] {
    truncate_file(path);
    fail("it is damaged");
  };
  EXPECT_ERROR(read_unchanged(files, read), "was overwritten");
}

TEST_F(MappedFileTest, SurvivesOnTheThreadsOfAHostThatBlocksAllSignals) {
  std::async(std::launch::async, [&] {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, nullptr);
    ThreadPool pool(2);
    write(folder / "other");
    const std::array files{MappedFile(path), MappedFile(folder / "other")};
    truncate_file(path);
    truncate_file(folder / "other");
    std::atomic<int> arrived = 0;
    pool.for_each(2, [&](int task, int /*thread*/) {
      for (++arrived; arrived < 2;) std::this_thread::yield();  // Each thread thus takes one of the tasks.
      EXPECT_EQ(count_original_bytes(files.at(task).bytes()), 0);
    });
  }).get();
}

TEST_F(MappedFileTest, TheHostsHandlerGetsOtherFaultsAndIsPutBack) {
  const auto with_handler = [&] {
    const auto handler = +[](int /*signal*/) { _exit(42); };
    std::signal(SIGBUS, handler);
    {
      const MappedFile file(path);
      truncate_file(path);
      if (count_original_bytes(file.bytes()) != 0) _exit(1);
    }
    if (std::signal(SIGBUS, handler) != handler) _exit(2);
    write(path);
    std::fputs("survived", stderr);
    fault_in_foreign_mapping();
  };
  EXPECT_EXIT(with_handler(), ::testing::ExitedWithCode(42), "survived");
}

TEST_F(MappedFileTest, WithoutAHandlerOtherFaultsStillEndTheProcess) {
  const auto without_handler = [&] {
    std::signal(SIGBUS, SIG_DFL);  // A sanitizer has a handler of its own.
    fault_in_foreign_mapping();
  };
  EXPECT_EXIT(without_handler(), ::testing::KilledBySignal(SIGBUS), "");
}

}  // namespace
}  // namespace myna::test
