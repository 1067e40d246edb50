#include "media/recording_check.h"

#include <algorithm>

#include "core/ascii.h"
#include "media/extensions.h"
#include "media/signatures.h"

namespace myna {

bool is_named_as_recording(const std::filesystem::path& file) {
  return std::ranges::find(kMediaExtensions, lower_case(file.extension().string())) != kMediaExtensions.end();
}

bool starts_as_recording(std::string_view bytes) {
  if (bytes.size() < FileStart::kBytes) return false;
  const auto starts_as = [&](std::string_view container) {
    const FileStart* start = file_start_of(container);
    return start != nullptr && bytes.starts_with(start->mark) && start->confirms(bytes);
  };
  // A frame of MP3 or AAC starts with eleven ones. So does UTF-16's byte order mark.
  const bool is_frame = bytes[0] == '\xFF' && (bytes[1] & 0xE0) == 0xE0 && bytes[1] != '\xFE';
  const bool is_matroska = bytes.starts_with("\x1A\x45\xDF\xA3");
  return is_frame || is_matroska || is_mp4(bytes) || starts_as("wav") || starts_as("flac") || starts_as("mp3") ||
         starts_as("ogg");
}

}  // namespace myna
