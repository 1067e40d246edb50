#include "core/atomic_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <random>
#include <system_error>
#include <utility>

#include "core/error.h"
#include "core/platform/descriptors.h"

namespace myna {

namespace fs = std::filesystem;

AtomicFile::AtomicFile(fs::path path) : path_(std::move(path)) {
  constexpr int kFlags = O_WRONLY | O_CLOEXEC;
  struct stat old{};
  const bool exists = stat(path_.c_str(), &old) == 0;
  if (exists && (!S_ISREG(old.st_mode) || old.st_nlink == 0)) {
    descriptor_ = open(path_.c_str(), kFlags);
    check(descriptor_ >= 0);
    return;
  }

  target_ = exists ? fs::canonical(path_) : fs::absolute(path_);
  temporary_ = target_.parent_path() / fmt::format(".myna-{:08x}.part", std::random_device()());
  descriptor_ = create_unnamed_file(target_.parent_path());
  if (descriptor_ < 0) {
    descriptor_ = open(temporary_.c_str(), kFlags | O_CREAT | O_EXCL, 0666);
    check(descriptor_ >= 0);
    is_named_ = true;
  }
  if (exists) fchmod(descriptor_, old.st_mode & ACCESSPERMS);
}

AtomicFile::AtomicFile(fs::path path, std::int64_t size) : AtomicFile(std::move(path)) {
  if (!temporary_.empty() && size > 0) check(reserve_disk_space(descriptor_, size));
}

AtomicFile::~AtomicFile() {
  close(descriptor_);
  if (is_named_) unlink(temporary_.c_str());
}

void AtomicFile::write(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = ::write(descriptor_, bytes.data(), bytes.size());
    check(written >= 0 || errno == EINTR);
    if (written > 0) bytes.remove_prefix(written);
  }
}

void AtomicFile::rewrite_start(std::string_view bytes) {
  check(pwrite(descriptor_, bytes.data(), bytes.size(), 0) == std::ssize(bytes));
}

void AtomicFile::commit() {
  if (temporary_.empty()) return;
  check(fsync(descriptor_) == 0);
  if (!is_named_) {  // Linking cannot replace a file, and renaming can.
    check(link_unnamed_file(descriptor_, temporary_));
    is_named_ = true;
  }
  check(rename(temporary_.c_str(), target_.c_str()) == 0);
  is_named_ = false;
}

void AtomicFile::check(bool succeeded) const {
  if (succeeded) return;
  const std::string cause = std::generic_category().message(errno);
  fail("cannot write {}: {}", path_.string(), cause);
}

}  // namespace myna
