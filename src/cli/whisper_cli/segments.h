#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <vector>

#include "asr/transcript.h"
#include "runtime/audio_input.h"

// What whisper.cpp does to segments after decoding them.
namespace myna::cli::whisper_cli {

// Joins the tokens that share a character. The first lends its id and probability.
std::vector<TimedToken> whole_characters(const std::vector<TimedToken>& tokens);

// Parts of at most `max_length` characters, unless one token or word is longer. Each ends where the next starts.
std::vector<Segment> split_segment(const Segment& segment, int max_length, bool between_words);

// How loud each of two channels has been, to tell who spoke.
class StereoLevels {
 public:
  void hear(const Channels& stretch);

  // In seconds from the first sample heard. None if it is close, or if there are not two channels.
  std::optional<int> louder_channel(double start, double end) const;

 private:
  std::vector<std::array<float, 2>> levels_;  // Sums of magnitudes over each 10 ms.
  std::size_t frames_ = 0;
};

}  // namespace myna::cli::whisper_cli
