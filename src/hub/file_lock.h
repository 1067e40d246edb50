#pragma once

#include <filesystem>
#include <functional>

namespace myna {

// An exclusive lock between processes or threads, of the kind that huggingface_hub takes. It dies with its process.
class FileLock {
 public:
  // Calls `on_wait` if another holds the lock, and then waits.
  FileLock(const std::filesystem::path& path, const std::function<void()>& on_wait);
  FileLock(const FileLock&) = delete;
  FileLock& operator=(const FileLock&) = delete;
  ~FileLock();

 private:
  FileLock() = default;

  int descriptor_ = -1;
};

}  // namespace myna
