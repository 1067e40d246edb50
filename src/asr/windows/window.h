#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

#include "asr/options.h"
#include "asr/vad/span_finder.h"

namespace myna {

constexpr int to_samples(double seconds) { return static_cast<int>(seconds * kSpeechRate); }
constexpr double to_seconds(std::int64_t samples) { return static_cast<double>(samples) / kSpeechRate; }

// A pause this long always parts two segments.
inline constexpr int kPartingPause = to_samples(2);

// Samples [begin, end) of a window.
struct Range {
  int begin = 0;
  int end = 0;

  int length() const { return end - begin; }
  int overlap(Range other) const { return std::max(0, std::min(end, other.end) - std::max(begin, other.begin)); }
};

struct Speech : Range {
  std::int64_t offset = 0;  // Added to a place in the window, it gives the place in the recording.
};

// The audio that a recogniser encodes at once. Long pauses of the recording may have been shortened in it.
struct Window {
  int length() const { return static_cast<int>(samples.size()); }
  SampleSpan extent() const { return {speech.front().offset, speech.back().offset + length()}; }  // In the recording.

  bool is_inaudible() const;
  int speech_within(Range range) const;
  std::int64_t pause_before(std::size_t index) const;  // In the recording, between two spans of speech.

  // Where a text lies in the recording, with its edges pulled out of silence. A phrase covers every span that it
  // shares more than an edge with; a word lies in the span that it shares most with.
  SampleSpan place_phrase(Range range) const;
  SampleSpan place_word(Range range) const;

  Window slice(Range range) const;  // The range holds some speech.

  // Cut at every pause, or else in two at a quiet moment. Short speech with no pause cannot be split.
  bool can_split() const;
  std::vector<Window> split() const;

  std::vector<float> samples;
  std::vector<Speech> speech;  // In order, and never empty. Without VAD, all the samples.
};

// Where a cut is least likely to fall inside a word.
int quietest_point(std::span<const float> samples);

}  // namespace myna
