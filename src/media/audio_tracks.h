#pragma once

#include <span>
#include <string>
#include <string_view>

namespace myna {

struct AudioTrack {
  std::string description() const;  // Such as: 2 (fra, "Commentary")

  int number = 1;        // From 1, in the file's order.
  std::string language;  // As the file gives it, usually in three letters. It is empty if the file does not say.
  std::string title;
  std::string codec;
  int channels = 0;  // Zero if the track starts too late in a broadcast for this to be known.
};

// The tracks' descriptions, with commas between them.
std::string describe_tracks(std::span<const AudioTrack> tracks);

// Whether two ISO 639 codes, of two or three letters, name one language. A region, as in "pt-BR", is ignored.
bool is_same_language(std::string_view first, std::string_view second);

}  // namespace myna
