#pragma once

#include <chrono>
#include <filesystem>
#include <fstream>
#include <string>

// What another program may do to a file that Myna has open.
namespace myna::test {

// Dates a new file back, because the file system's clock may not tick between two writes of a test.
inline void make_old(const std::filesystem::path& path) {
  last_write_time(path, last_write_time(path) - std::chrono::hours(1));
}

inline void truncate_file(const std::filesystem::path& path) { resize_file(path, 0); }

// Changes the second half of the file and keeps its size, as `rsync --inplace` does.
inline void rewrite_in_place(const std::filesystem::path& path) {
  const std::size_t size = file_size(path);
  std::fstream file(path, std::ios::in | std::ios::out | std::ios::binary);
  file.seekp(static_cast<std::streamoff>(size / 2)) << std::string(size - size / 2, '\x11');
}

}  // namespace myna::test
