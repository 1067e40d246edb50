#pragma once

#include <array>

namespace myna {

// The extensions of common audio and video files, in lower case. They serve only to search folders: a file that is
// named is opened whatever it is called.
inline constexpr auto kMediaExtensions = std::to_array<const char*>(
    {".3g2", ".3gp", ".aac",  ".ac3", ".aif",  ".aifc", ".aiff", ".amr", ".ape", ".asf", ".au",   ".avi",
     ".caf", ".dts", ".flac", ".flv", ".m2ts", ".m4a",  ".m4b",  ".m4v", ".mka", ".mkv", ".mov",  ".mp2",
     ".mp3", ".mp4", ".mpeg", ".mpg", ".mpga", ".mts",  ".mxf",  ".oga", ".ogg", ".ogv", ".opus", ".sph",
     ".spx", ".ts",  ".vob",  ".w64", ".wav",  ".weba", ".webm", ".wma", ".wmv", ".wv"});

}  // namespace myna
