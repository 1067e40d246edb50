#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <span>
#include <string_view>

namespace myna {

// Finds where the members of a zip archive lie in its bytes, which must outlive this. It decompresses nothing.
//
// libzip does not serve here. It only copies a member out and never says where it lies, whereas tensors are used in
// place. It would also bring zlib, bzip2 and a cryptography library into every program that links the engine.
class ZipDirectory {
 public:
  ZipDirectory(std::span<const std::byte> archive, std::string_view file_name);

  bool has(std::string_view member) const { return members_.contains(member); }

  // The first member's top folder, with its slash. It is empty if that member is in no folder.
  std::string_view top_folder() const { return top_folder_; }

  // A member that is missing, compressed or encrypted is an error.
  std::span<const std::byte> bytes_of(std::string_view member) const;

 private:
  struct Member {
    bool is_stored_plainly = false;
    std::uint64_t size = 0;
    std::uint64_t header_offset = 0;
  };

  std::span<const std::byte> archive_;
  std::string_view file_name_, top_folder_;
  std::map<std::string_view, Member> members_;
};

}  // namespace myna
