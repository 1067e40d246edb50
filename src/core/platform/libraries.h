#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace myna {

// The file name of a shared library: "libavutil.so.59" for "avutil" and 59. Myna's own modules have no version.
std::string library_file_name(std::string_view name);
std::string library_file_name(std::string_view name, int major_version);

// The folder of the program or shared library that this code is linked into. It is empty if that cannot be told.
std::filesystem::path find_own_folder();

}  // namespace myna
