#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "asr/output/cues.h"
#include "asr/transcript.h"

namespace myna {

enum class TranscriptFormat : std::uint8_t { txt, json, srt, vtt, tsv, csv, lrc, html, ass, ttml, rttm };

struct OutputOptions {
  std::string name;           // Of the recording, if it is to be shown: a page's title, or JSON's or RTTM's file.
  bool heading = false;       // Whether plain text starts with that name.
  bool speakers = false;      // Whether segments have a speaker.
  bool words = false;         // Whether JSON lists the words.
  bool spaced_words = false;  // Whether those keep the space before them, as whisper-server's do.
  bool paragraphs = false;    // Whether plain text is in paragraphs, and not a line for each segment.
  bool keeps_cues = false;    // Whether each segment is one subtitle, with its own times and line breaks.
  CueLayout cues;
};

// What is known of a recording only at its end.
struct RecordingSummary {
  std::string language;  // Empty if there was no speech to detect it from.
  float language_probability = 0;
  bool translated = false;
  double start = 0;  // The part that was transcribed, in seconds.
  double end = 0;
  std::string_view mp3;  // That part, for the page to play. Without it the page has no player.
  std::vector<std::string> warnings;
  std::vector<SpeakerTurn> turns;  // In order of their starts. Empty unless the recording was diarized.
};

// Turns a recording's segments into a file's text, which is always valid UTF-8.
class TranscriptWriter {
 public:
  virtual ~TranscriptWriter() = default;

  virtual void add(const Segment& segment) = 0;  // In order of their starts.
  virtual void finish(const RecordingSummary& /*summary*/) {}

  // The text that is new since the last call. JSON, HTML, TTML and RTTM have none until they are finished.
  std::string take() { return std::exchange(text_, {}); }

 protected:
  void write(std::string text) {
    if (text_.empty()) {
      text_ = std::move(text);  // A page with hours of audio is not copied.
    } else {
      text_ += text;
    }
  }

 private:
  std::string text_;
};

struct FormatInfo {
  TranscriptFormat format;
  std::string_view name;  // Also the extension of its files.
  bool needs_word_times;
  std::unique_ptr<TranscriptWriter> (*make_writer)(const OutputOptions&);
};

std::span<const FormatInfo> transcript_formats();
const FormatInfo& format_info(TranscriptFormat format);
std::optional<TranscriptFormat> find_format(std::string_view name);

}  // namespace myna
