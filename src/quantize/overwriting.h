#pragma once

#include <filesystem>
#include <span>

namespace myna {

// Whether writing `output` would destroy one of the `inputs`. A part of a split model stands for all its parts, and a
// folder, or a file of its weights, for the files in it, except those of the kinds that quantizing writes.
bool would_overwrite(std::span<const std::filesystem::path> inputs, const std::filesystem::path& output);

// Calibration is slow, so a file that could not be written after it is an error before it.
void require_writable(const std::filesystem::path& output);

}  // namespace myna
