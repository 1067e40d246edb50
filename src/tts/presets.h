#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace myna {

// The named presets of the speech model at `path`, as `load_speech_model` takes it. No weights are loaded.
std::vector<std::string> presets_at(const std::filesystem::path& path);

}  // namespace myna
