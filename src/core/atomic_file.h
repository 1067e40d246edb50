#pragma once

#include <cstdint>
#include <filesystem>
#include <string_view>

namespace myna {

// A file that is written piece by piece, and takes its name only when whole. Until then it has none where the file
// system allows that, so that not even a killed process leaves anything behind. A device, a pipe or a file that has no
// name is written directly.
class AtomicFile {
 public:
  AtomicFile(std::filesystem::path path, std::int64_t size);  // A disk that lacks the room is an error at once.
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;
  ~AtomicFile();

  void write(std::string_view bytes);
  void rewrite_start(std::string_view bytes);  // Over the first bytes that were written. Not for a device or pipe.
  void commit();

 private:
  explicit AtomicFile(std::filesystem::path path);
  void check(bool succeeded) const;

  std::filesystem::path path_;
  std::filesystem::path target_;     // What `path_` leads to, so that a link keeps pointing at the file.
  std::filesystem::path temporary_;  // Empty for a device.
  int descriptor_ = -1;
  bool is_named_ = false;  // As `temporary_`.
};

}  // namespace myna
