#pragma once

#include <deque>
#include <map>
#include <string>
#include <vector>

#include "asr/output/pieces.h"
#include "asr/transcript.h"
#include "text/options/fields.h"

namespace myna {

struct CueLayout {
  int max_line_width = 42;  // In characters. A longer word gets a line to itself.
  int max_lines = 2;

  // Durations are in seconds. A value of 0 turns a rule off, except for the longest duration.
  double min_cue_duration = 0.834;  // Five sixths of a second.
  double max_cue_duration = 7;
  double reading_speed = 20;  // The most characters a second, spaces included.
  double cue_gap = 0.084;     // The least time between two cues: two frames at 24 a second.
  double cue_hold = 0.5;      // How long a cue stays after its last word. A shorter blank between cues is closed.
  bool bind_articles = true;  // Whether an article stays on the line of the word after it.

  bool operator==(const CueLayout&) const = default;
};

inline constexpr std::tuple kCueFields{
    field("max_line_width", &CueLayout::max_line_width, rule::Range{1, 1000}, "Characters in a line of a subtitle"),
    field("max_lines", &CueLayout::max_lines, rule::Range{1, 100}, "Lines in a subtitle"),
    field("min_cue_duration", &CueLayout::min_cue_duration, rule::Seconds{0, 60}, "Show a subtitle at least this long"),
    field("max_cue_duration", &CueLayout::max_cue_duration, rule::Seconds{0.1, 3600},
          "Show a subtitle at most this long"),
    field("reading_speed", &CueLayout::reading_speed, rule::Range{1.0, 1000.0, /*or_zero=*/true},
          "The most characters a second in a subtitle; 0 is no limit"),
    field("cue_gap", &CueLayout::cue_gap, rule::Seconds{0, 10}, "Leave this much time between two subtitles"),
    field("cue_hold", &CueLayout::cue_hold, rule::Seconds{0, 60}, "Keep a subtitle this long after its last word"),
    field("bind_articles", &CueLayout::bind_articles, rule::Switch(), "Keep an article on the line of the next word")};

// A subtitle as its file had it. Written again in that format with the same text, it keeps its italics and position.
struct CueSource {
  bool is_vtt = false;
  std::string settings;       // What followed its times.
  std::string lines;          // With their markup and any label.
  std::string text, speaker;  // What a Cue has for those.
};

// One subtitle.
struct Cue {
  double start = 0;
  double end = 0;
  std::string text;                   // Lines with '\n' between them. The first leaves room for the label.
  std::string speaker;                // The label, which is empty if speakers are not told apart.
  const CueSource* source = nullptr;  // Set only if the cue is unchanged.
};

// Cuts a stream of segments into cues, in order of their starts. Cues overlap only where two speakers' speech does.
// Text that was not said is left out.
//
// A cue starts with its first word. It ends as the layout's rules ask, as far as the next cue allows.
class CueCutter {
 public:
  // A pause of this many seconds ends a cue. After an article it takes a longer one, since a noun usually follows.
  static constexpr double kPause = 0.8;
  static constexpr double kPauseAfterArticle = 3;

  // Times are whole ticks of the format's clock, so that the rules still hold once they are written.
  explicit CueCutter(const CueLayout& layout, int ticks_per_second = 1000)
      : layout_(layout), ticks_per_second_(ticks_per_second) {}

  // Both return the cues that have become final. No cue is held past `recording_end`, which may be infinite.
  std::vector<Cue> add(const Segment& segment);
  std::vector<Cue> finish(double recording_end);

 private:
  // A cue whose end is not decided yet. Its times are in ticks.
  struct Draft {
    double start = 0;
    double speech_end = 0;
    double reading_time = 0;
    std::string text;
    std::string speaker;
  };

  // These take seconds.
  void add_piece(Piece piece);
  bool joins_last_piece(const Piece& piece) const;
  bool ends_passage(double next_start) const;
  void cut_passage(double next_start);
  double ticks(double seconds) const;
  double take_start(double start, double end);  // It gives ticks.

  // These take ticks.
  std::vector<Cue> take_cues_until(double latest_start, double next_start, double recording_end);
  double end_of(const Draft& cue, double next_start, double recording_end) const;

  CueLayout layout_;
  double ticks_per_second_;
  std::vector<Piece> passage_;  // The speech since the last place where a cue must end.
  std::string speaker_;         // The passage's.
  bool has_speakers_ = false;
  bool starts_turn_ = false;
  bool is_in_brackets_ = false;                    // At the end of the last cue.
  double speech_end_ = 0;                          // Of all cues so far, in seconds.
  double earliest_start_ = 0;                      // Of a cue that follows all of them, in ticks.
  std::map<std::string, double> earliest_starts_;  // Of each speaker's next cue, in ticks.
  std::deque<Draft> waiting_;                      // In order of their starts.
};

}  // namespace myna
