#include "server/http/upload.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <string>
#include <system_error>

namespace myna::server {
namespace {

[[noreturn]] void fail_to_store() {
  throw std::system_error(errno, std::generic_category(), "cannot store the upload");
}

int open_nameless_file() {
  std::string name = std::filesystem::temp_directory_path() / "myna-upload-XXXXXX";
  const int descriptor = mkostemp(name.data(), O_CLOEXEC);
  if (descriptor < 0) fail_to_store();
  unlink(name.c_str());
  return descriptor;
}

}  // namespace

Upload::Upload() : descriptor_(open_nameless_file()) {}

Upload::~Upload() { close(descriptor_); }

void Upload::append(std::string_view bytes) {  // NOLINT(readability-make-member-function-const): it changes the file.
  while (!bytes.empty()) {
    const ssize_t count = write(descriptor_, bytes.data(), bytes.size());
    if (count < 0) fail_to_store();
    bytes.remove_prefix(count);
  }
}

std::filesystem::path Upload::path() const { return "/proc/self/fd/" + std::to_string(descriptor_); }

}  // namespace myna::server
