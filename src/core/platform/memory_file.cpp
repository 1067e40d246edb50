#include "core/platform/memory_file.h"

#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

#include "core/platform/descriptors.h"

namespace myna {
namespace {

void check(bool succeeded) {
  if (!succeeded) throw std::system_error(errno, std::generic_category(), "cannot make a file in memory");
}

}  // namespace

MemoryFile::MemoryFile() : descriptor_(memfd_create("myna", MFD_CLOEXEC)) { check(descriptor_ >= 0); }

// It delegates so that the destructor closes the descriptor if writing fails.
MemoryFile::MemoryFile(std::string_view contents) : MemoryFile() {
  while (!contents.empty()) {
    const ssize_t written = write(descriptor_, contents.data(), contents.size());
    check(written >= 0);
    contents.remove_prefix(written);
  }
}

MemoryFile::~MemoryFile() { close(descriptor_); }

std::filesystem::path MemoryFile::path() const { return descriptor_path(descriptor_); }

}  // namespace myna
