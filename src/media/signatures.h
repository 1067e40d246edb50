#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "media/byte_source.h"

// The few facts about containers that FFmpeg does not report. `head` is a file's first bytes.
namespace myna {

bool is_riff(std::string_view head);  // WAV or AVI.
bool is_wav(std::string_view head);
std::int64_t riff_length(std::string_view head);  // The announced count of bytes after the first eight.

// A program that writes a RIFF file to a pipe cannot know its length, and puts a stand-in there.
bool is_riff_of_unknown_length(std::string_view head);

// MP4 and its relatives. Their index usually follows the audio, so they cannot be decoded from a pipe.
bool is_mp4(std::string_view head);

// The length of the ID3v2 tag with which `bytes` start, or zero.
std::int64_t id3_tag_length(std::string_view bytes);

// Whether the bytes hold one of the tags that may end an MP3 file.
bool has_closing_tag(std::string_view bytes);

// How a file of some container starts. Audio data does so by chance less than once in ten terabytes.
struct FileStart {
  static constexpr std::size_t kBytes = 12;

  std::string_view container;  // FFmpeg's name.
  std::string_view mark;
  bool (*confirms)(std::string_view start);  // Checks the rest of the first `kBytes`.
};

// Null for a container whose files are not worth looking for in a row.
const FileStart* file_start_of(std::string_view container);

struct WavSamples {
  std::int64_t offset = 0;
  std::optional<std::int64_t> length;  // In bytes, as announced. There is none if the header has a stand-in.
};

// Finds the "data" chunk, if a WAV file starts at the source's position. It consumes nothing.
std::optional<WavSamples> find_wav_samples(ByteSource& source);

// Whether `rest`, which comes after the announced samples, is a chunk, a tag or another file, and not more samples.
bool follows_wav_samples(std::string_view rest, std::string_view head, const WavSamples& samples);

// Whether an Ogg file ends inside a page, or long after its last one.
bool lacks_ogg_ending(const ByteSource& source);

}  // namespace myna
