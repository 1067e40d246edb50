#pragma once

#include <filesystem>
#include <span>
#include <string_view>

namespace myna::cli {

// A usage error if writing `output`, which `flag` names, would destroy one of the `inputs`. A part of a split model
// stands for all its parts, and a folder for the files in it, except those of the kinds that these commands write.
void refuse_to_overwrite(std::span<const std::filesystem::path> inputs, std::string_view flag,
                         const std::filesystem::path& output);

}  // namespace myna::cli
