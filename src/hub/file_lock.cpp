#include "hub/file_lock.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>
#include <utility>

namespace myna {

// Delegating makes the destructor run if `wait` throws.
FileLock::FileLock(const std::filesystem::path& path, const std::function<void()>& wait) : FileLock() {
  std::filesystem::create_directories(path.parent_path());
  // Some versions of Python's filelock delete the file on release, and a lock on a deleted file excludes nobody.
  for (struct stat status{}; status.st_nlink == 0;) {
    if (descriptor_ >= 0) close(std::exchange(descriptor_, -1));
    descriptor_ = open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0664);
    if (descriptor_ < 0) throw std::filesystem::filesystem_error("lock", path, {errno, std::generic_category()});
    // On a file system without locks the checksum is the only guard.
    while (flock(descriptor_, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) wait();
    if (fstat(descriptor_, &status) != 0) break;
  }
}

FileLock::~FileLock() {
  if (descriptor_ >= 0) close(descriptor_);
}

}  // namespace myna
