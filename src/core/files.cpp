#include "core/files.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdint>
#include <functional>
#include <random>
#include <system_error>

#include "core/error.h"

namespace myna {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void fail_with_errno(std::string_view verb, const fs::path& path) {
  const std::string cause = std::generic_category().message(errno);
  fail("cannot {} {}: {}", verb, path.string(), cause);
}

struct Descriptor {
  Descriptor(const fs::path& path, int flags) : number(open(path.c_str(), flags | O_CLOEXEC, 0666)) {}
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() {
    if (number >= 0) close(number);
  }

  bool write_all(std::string_view contents) const {
    while (!contents.empty()) {
      const ssize_t written = write(number, contents.data(), contents.size());
      if (written < 0 && errno != EINTR) return false;
      if (written > 0) contents.remove_prefix(written);
    }
    return true;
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
  if (address == MAP_FAILED) fail_with_errno("map", path);
  bytes_ = {static_cast<const std::byte*>(address), static_cast<std::size_t>(status.st_size)};
}

MappedFile::~MappedFile() {
  if (!bytes_.empty()) munmap(const_cast<std::byte*>(bytes_.data()), bytes_.size());
}

void MappedFile::release(std::span<const std::byte> part) const {
  if (std::less()(part.data(), bytes_.data()) || !std::less()(part.data(), bytes_.data() + bytes_.size())) return;
  const std::size_t lead = (part.data() - bytes_.data()) % sysconf(_SC_PAGESIZE);
  madvise(const_cast<std::byte*>(part.data() - lead), part.size() + lead, MADV_DONTNEED);
}

std::string read_file(const fs::path& path, std::size_t max_bytes) {
  const Descriptor file(path, O_RDONLY);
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
  struct stat old{};
  const bool exists = stat(path.c_str(), &old) == 0;
  if (exists && !S_ISREG(old.st_mode)) {
    const Descriptor device(path, O_WRONLY);
    if (device.number < 0 || !device.write_all(contents)) fail_with_errno("write", path);
    return;
  }

  const fs::path target = exists ? fs::canonical(path) : path;  // A link keeps pointing at the file.
  const fs::path temporary = target.parent_path() / fmt::format(".myna-{:08x}.part", std::random_device()());
  const Descriptor file(temporary, O_WRONLY | O_CREAT | O_EXCL);
  if (file.number < 0) fail_with_errno("write", path);
  if (exists) fchmod(file.number, old.st_mode & ACCESSPERMS);
  if (!file.write_all(contents) || fsync(file.number) != 0 || rename(temporary.c_str(), target.c_str()) != 0) {
    const int cause = errno;
    unlink(temporary.c_str());
    errno = cause;
    fail_with_errno("write", path);
  }
}

}  // namespace myna
