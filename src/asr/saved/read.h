#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "asr/output/writer.h"
#include "asr/transcript.h"

namespace myna {

inline constexpr std::size_t kMaxTranscriptBytes = 64 << 20;

struct SavedTranscript {
  std::vector<Segment> segments;  // In order of their starts.
  RecordingSummary summary;
  std::string name;  // Of the recording, if the file gives it.
  bool has_words = false;

  // Whether the file was SRT or WebVTT. Each cue is then a segment, with '\n' between its lines and no markup.
  bool is_subtitles = false;
};

// Reads Myna's JSON, OpenAI's verbose_json or diarized_json, SRT or WebVTT, which it tells apart by their content.
// Anything else is an Error that says what was expected and where. A blank text is the transcript of silence.
SavedTranscript read_transcript(std::string_view utf8);

// Whether a text is SRT or WebVTT, and not prose.
bool holds_subtitles(std::string_view utf8);

}  // namespace myna
