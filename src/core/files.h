#pragma once

#include <cstddef>
#include <filesystem>
#include <string>
#include <string_view>

namespace myna {

// The contents of a file or pipe. More than `max_bytes` is an error.
std::string read_file(const std::filesystem::path& path, std::size_t max_bytes);

// Afterwards `path` holds all of `contents` or what it held before. A device or pipe is written directly.
void write_file_atomically(const std::filesystem::path& path, std::string_view contents);

}  // namespace myna
