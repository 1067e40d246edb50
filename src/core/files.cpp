#include "core/files.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdint>
#include <functional>
#include <system_error>

#include "core/atomic_file.h"
#include "core/error.h"
#include "core/out_of_memory.h"
#include "core/platform/descriptors.h"
#include "core/platform/virtual_memory.h"

namespace myna {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void fail_with_errno(std::string_view verb, const fs::path& path) {
  const std::string cause = std::generic_category().message(errno);
  fail("cannot {} {}: {}", verb, path.string(), cause);
}

struct Descriptor {
  Descriptor(const fs::path& path, int flags) : number(open(path.c_str(), flags | O_CLOEXEC, 0666)) {}
  explicit Descriptor(int opened) : number(opened) {}
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() {
    if (number >= 0) close(number);
  }

  int number;
};

}  // namespace

MappedFile::MappedFile(const fs::path& path) {
  const Descriptor file(path, O_RDONLY | O_NONBLOCK);  // Opening a pipe must not wait for a writer.
  struct stat status{};
  if (file.number < 0 || fstat(file.number, &status) != 0) fail_with_errno("open", path);
  require(S_ISREG(status.st_mode), "cannot open {}: not a regular file", path.string());
  if (status.st_size == 0) return;
  const void* address = mmap(nullptr, status.st_size, PROT_READ, MAP_PRIVATE, file.number, 0);
  if (address == MAP_FAILED && errno == ENOMEM) throw OutOfMemory("could not map " + path.string());
  if (address == MAP_FAILED) fail_with_errno("map", path);
  bytes_ = {static_cast<const std::byte*>(address), static_cast<std::size_t>(status.st_size)};
}

MappedFile::~MappedFile() {
  if (!bytes_.empty()) munmap(const_cast<std::byte*>(bytes_.data()), bytes_.size());
}

void MappedFile::release(std::span<const std::byte> part) const {
  if (std::less()(part.data(), bytes_.data()) || !std::less()(part.data(), bytes_.data() + bytes_.size())) return;
  evict_file_pages(part);
}

std::string read_file(const fs::path& path, std::size_t max_bytes) {
  // Opening standard input anew fails on a socket, which Node.js gives a child, and rewinds a file.
  const Descriptor file = path == kStandardInputPath ? Descriptor(dup(STDIN_FILENO)) : Descriptor(path, O_RDONLY);
  if (file.number < 0) fail_with_errno("open", path);
  std::string contents;
  std::array<char, 1 << 16> chunk{};
  while (const ssize_t count = read(file.number, chunk.data(), chunk.size())) {
    if (count < 0 && errno != EINTR) fail_with_errno("read", path);
    if (count > 0) contents.append(chunk.data(), count);
    require(contents.size() <= max_bytes, "{} is larger than the limit of {} bytes", path.string(), max_bytes);
  }
  return contents;
}

void write_file_atomically(const fs::path& path, std::string_view contents) {
  AtomicFile file(path, std::ssize(contents));
  file.write(contents);
  file.commit();
}

}  // namespace myna
