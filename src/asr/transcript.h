#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

// What transcription yields. Times are seconds into the original recording.
namespace myna {

struct TimedToken {
  int id = 0;
  std::string bytes;  // May hold part of a character. A special token has its name, such as "<|1.20|>".
  bool special = false;
  float probability = 0;
  double start = 0;  // Its own times when word times were asked for, otherwise its segment's.
  double end = 0;
};

// Where a text that was aligned with a recording disagrees with it.
enum class Mismatch : std::uint8_t { none, not_said, not_in_text };

struct CueSource;  // In output/cues.h.

struct Word {
  std::string text;  // With its punctuation and any space before it: a segment's words add up to its text.
  double start = 0;
  double end = 0;
  float probability = 0;
  bool overlapped = false;  // Another speaker talks at the same time.
};

struct Segment {
  double start = 0;
  double end = 0;
  std::string text;  // Valid UTF-8, never blank, usually with a leading space.
  std::vector<TimedToken> tokens;
  std::vector<Word> words;        // Empty unless word times were asked for.
  std::string language;           // An ISO code, such as "en".
  std::optional<int> speaker;     // Counted from 0. All its words are this speaker's.
  std::string speaker_name;       // Empty for a speaker who is known only by number.
  bool ends_turn = false;         // tinydiarize: another speaker follows.
  bool starts_paragraph = false;  // In the text that was aligned.
  Mismatch mismatch = Mismatch::none;
  std::shared_ptr<const CueSource> source;  // Null unless it is a subtitle that was read from a file.

  // Of the window that the segment was decoded in.
  double window_start = 0;
  float temperature = 0;
  float average_log_probability = 0;
  float compression_ratio = 0;
  float no_speech_probability = 0;
};

// A stretch in which one speaker talks. Different speakers' turns may overlap.
struct SpeakerTurn {
  double start = 0;
  double end = 0;
  int speaker = 0;
  std::string speaker_name;
};

// From `start` until the next change, the speech is in this language.
struct LanguageChange {
  double start = 0;
  std::string language;  // An ISO code.
};

struct Transcript {
  std::string language;  // Empty if none was given and there was no speech to detect it from.
  bool translated = false;
  double duration = 0;
  std::vector<Segment> segments;
};

}  // namespace myna
