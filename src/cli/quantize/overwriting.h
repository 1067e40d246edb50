#pragma once

#include <filesystem>
#include <span>
#include <string_view>

#include "cli/flags.h"
#include "quantize/overwriting.h"

namespace myna::cli {

// `flag` is the one that names `output`.
inline void refuse_to_overwrite(std::span<const std::filesystem::path> inputs, std::string_view flag,
                                const std::filesystem::path& output) {
  require_usage(!would_overwrite(inputs, output), "{} names the input {}, expected a new file", flag, output.string());
}

}  // namespace myna::cli
