#pragma once

#include <filesystem>
#include <string_view>

#include "core/environment.h"
#include "core/files.h"

// What Myna remembers about a GPU from one run to the next. Losing it only costs time.
namespace myna::gpu {

inline std::filesystem::path cache_file(std::string_view name) {
  return path_variable({"XDG_CACHE_HOME"}, home_folder() / ".cache") / "myna" / name;
}

inline void write_cache_file(const std::filesystem::path& path, std::string_view contents) {
  std::error_code reported_by_the_write;
  create_directories(path.parent_path(), reported_by_the_write);
  write_file_atomically(path, contents);
}

}  // namespace myna::gpu
