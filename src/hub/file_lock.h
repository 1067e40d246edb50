#pragma once

#include <filesystem>
#include <functional>

namespace myna {

// An exclusive lock between processes or threads, of the kind that huggingface_hub takes. It dies with its process.
class FileLock {
 public:
  // While another holds the lock, calls `wait` and tries again.
  FileLock(const std::filesystem::path& path, const std::function<void()>& wait);
  FileLock(const FileLock&) = delete;
  FileLock& operator=(const FileLock&) = delete;
  ~FileLock();

 private:
  FileLock() = default;

  int descriptor_ = -1;
};

}  // namespace myna
