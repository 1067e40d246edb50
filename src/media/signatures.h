#pragma once

#include <string_view>

#include "media/byte_source.h"

// The few facts about containers that FFmpeg does not report. `head` is a file's first bytes.
namespace myna {

bool is_riff(std::string_view head);  // WAV or AVI.
bool is_wav(std::string_view head);

// A program that writes one to a pipe cannot know its length, and puts a stand-in there.
bool is_riff_of_unknown_length(std::string_view head);

// MP4 and its relatives. Their index usually follows the audio, so they cannot be decoded from a pipe.
bool is_mp4(std::string_view head);

// Whether a RIFF or Ogg file that has been read to its end lacks bytes that it announced. FFmpeg takes the duration of
// these two from the bytes present, so they never seem short.
bool lacks_announced_bytes(const ByteSource& source);

}  // namespace myna
