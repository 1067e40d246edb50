#include "core/files.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cerrno>

#include "core/atomic_file.h"
#include "core/descriptor.h"
#include "core/error.h"
#include "core/platform/descriptors.h"

namespace myna {

namespace fs = std::filesystem;

std::string read_file(const fs::path& path, std::size_t max_bytes) {
  // Opening standard input anew fails on a socket, which Node.js gives a child, and rewinds a file.
  const Descriptor file(path == kStandardInputPath ? dup(STDIN_FILENO) : open(path.c_str(), O_RDONLY | O_CLOEXEC));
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
