#pragma once

#include <cstddef>
#include <filesystem>
#include <memory>
#include <span>
#include <type_traits>
#include <vector>

namespace myna {

// A regular file, mapped read-only.
//
// Another program may overwrite or truncate the file at any time. Reading the bytes then never crashes, but may give
// new contents or zeros, so whatever is made from them counts only once `require_unchanged` has passed. Renaming,
// deleting or replacing the file by another does no harm.
class MappedFile {
 public:
  explicit MappedFile(const std::filesystem::path& path);
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;
  ~MappedFile();

  std::span<const std::byte> bytes() const { return bytes_; }

  // Takes `part` out of resident memory if it lies in this file. It stays readable.
  void release(std::span<const std::byte> part) const;

  // Throws an error that names the file if it has been written to since it was opened, or if a page could not be read.
  void require_unchanged() const;

 private:
  struct Mapping;

  std::unique_ptr<Mapping> mapping_;
  std::span<const std::byte> bytes_;
};

using MappedFiles = std::vector<std::shared_ptr<const MappedFile>>;

void require_unchanged(const MappedFiles& files);

// Returns what `read` makes of the files' bytes, provided that they did not change meanwhile. If they did, that is the
// error, in place of whatever `read` found wrong with them.
template <class Read>
std::invoke_result_t<Read> read_unchanged(const MappedFiles& files, const Read& read) {
  require_unchanged(files);
  try {
    if constexpr (std::is_void_v<std::invoke_result_t<Read>>) {
      read();
      require_unchanged(files);
    } else {
      auto result = read();
      require_unchanged(files);
      return result;
    }
  } catch (...) {
    require_unchanged(files);
    throw;
  }
}

}  // namespace myna
