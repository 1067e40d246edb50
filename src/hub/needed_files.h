#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "hub/address.h"

namespace myna {

// Gives the local copy of a repository's file, if there is such a file. It may look in the cache, or download.
using FileSource = std::function<std::optional<std::filesystem::path>(const std::string& file)>;

struct NeededFiles {
  std::vector<std::filesystem::path> found;
  std::vector<std::string> absent_extras;  // Used if they exist, but not required.
  std::string problem;                     // Why this is not a whole model; empty if it is.
};

// Asks `source` for just the files that the model at `address` needs, the small ones first.
NeededFiles gather_needed_files(const Address& address, const FileSource& source);

}  // namespace myna
