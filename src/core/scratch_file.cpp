#include "core/scratch_file.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <string>
#include <system_error>
#include <utility>

#include "core/platform/descriptors.h"

namespace myna {
namespace {

const char* temporary_folder() {
  const char* chosen = std::getenv("TMPDIR");
  return chosen != nullptr && *chosen != '\0' ? chosen : "/tmp";
}

}  // namespace

ScratchFile::ScratchFile() : ScratchFile(temporary_folder()) {}

ScratchFile::ScratchFile(std::filesystem::path folder) : folder_(folder.empty() ? "." : std::move(folder)) {
  std::string name = folder_ / ".myna-XXXXXX";
  descriptor_ = mkostemp(name.data(), O_CLOEXEC);
  if (descriptor_ < 0) fail_to_write();
  unlink(name.c_str());
}

ScratchFile::~ScratchFile() { close(descriptor_); }

// NOLINTNEXTLINE(readability-make-member-function-const): it changes the file.
void ScratchFile::append(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = write(descriptor_, bytes.data(), bytes.size());
    if (count < 0) fail_to_write();
    bytes.remove_prefix(count);
  }
}

std::filesystem::path ScratchFile::path() const { return descriptor_path(descriptor_); }

void ScratchFile::fail_to_write() const {
  const int cause = errno;
  throw std::system_error(cause, std::generic_category(), "cannot write a temporary file in " + folder_.string());
}

}  // namespace myna
