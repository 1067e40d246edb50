#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

namespace myna {

// What the hub calls a file's contents: the SHA-256 of a large file, or git's SHA-1 of a small one.
struct Blob {
  std::string id;
  std::int64_t size = 0;
};

// False also if there is no such file.
bool file_matches(const std::filesystem::path& path, const Blob& blob);

std::string sha256(std::string_view bytes);  // In hexadecimal.

}  // namespace myna
