#pragma once

#include <filesystem>
#include <string_view>

// These know the common kinds of audio and video, and serve to explain why a file could not be read as a text.
namespace myna {

bool is_named_as_recording(const std::filesystem::path& file);
bool starts_as_recording(std::string_view bytes);

}  // namespace myna
