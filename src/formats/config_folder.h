#pragma once

#include <filesystem>

namespace myna {

// The folder that holds `path`'s config.json.
inline std::filesystem::path config_folder(const std::filesystem::path& path) {
  return std::filesystem::is_directory(path) ? path : std::filesystem::absolute(path).parent_path();
}

}  // namespace myna
