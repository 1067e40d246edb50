#pragma once

#include <filesystem>
#include <string_view>

namespace myna {

// A file that lives in memory and has a path, for code that can only open paths. Whoever has opened the path can go on
// reading after this object is destroyed. Its failures are std::system_errors, because no input is to blame.
class MemoryFile {
 public:
  explicit MemoryFile(std::string_view contents);
  MemoryFile(const MemoryFile&) = delete;
  MemoryFile& operator=(const MemoryFile&) = delete;
  ~MemoryFile();

  std::filesystem::path path() const;  // It is valid in this process only.

 private:
  MemoryFile();

  int descriptor_;
};

}  // namespace myna
