#pragma once

#include <zip.h>

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>

namespace myna {

// A zip file in memory. Entries are unpacked only into memory, and the limits count the bytes that really come out.
class ZipArchive {
 public:
  static constexpr std::size_t kMaxEntryBytes = 32 << 20;
  static constexpr std::size_t kMaxUnpackedBytes = 256 << 20;  // Of all reads together.

  explicit ZipArchive(std::string_view bytes);  // They outlive it.

  bool contains(const std::string& path) const { return index_of(path) >= 0; }
  std::string path_named(const std::string& file_name) const;  // Of the first such entry in any folder, or empty.
  std::string read(const std::string& path);

 private:
  zip_int64_t index_of(const std::string& path) const;

  std::unique_ptr<zip_t, void (*)(zip_t*)> zip_{nullptr, zip_discard};
  std::size_t unpacked_ = 0;
};

}  // namespace myna
