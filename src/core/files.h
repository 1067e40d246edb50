#pragma once

#include <cstddef>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>

namespace myna {

// A regular file, mapped read-only.
class MappedFile {
 public:
  explicit MappedFile(const std::filesystem::path& path);
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;
  ~MappedFile();

  std::span<const std::byte> bytes() const { return bytes_; }

  // Takes `part` out of resident memory if it lies in this file. It stays readable.
  void release(std::span<const std::byte> part) const;

 private:
  std::span<const std::byte> bytes_;
};

// The contents of a file or pipe. More than `max_bytes` is an error.
std::string read_file(const std::filesystem::path& path, std::size_t max_bytes);

// Afterwards `path` holds all of `contents` or what it held before. A device or pipe is written directly.
void write_file_atomically(const std::filesystem::path& path, std::string_view contents);

}  // namespace myna
