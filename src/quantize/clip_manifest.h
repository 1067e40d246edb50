#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace myna {

struct Clip {
  std::filesystem::path audio;
  std::string transcript;
  std::string language;  // As the manifest spells it, or empty.
};

// Reads a line for each clip: JSON objects, or a table with tabs, commas or semicolons. Its columns are a file and its
// transcript, unless a header names them. Relative paths start from the manifest's folder.
std::vector<Clip> read_clip_manifest(const std::filesystem::path& path);

}  // namespace myna
