#pragma once

#include <deque>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "asr/output/pieces.h"
#include "asr/transcript.h"

namespace myna {

struct CueLayout {
  int max_line_width = 42;  // In characters. A longer word gets a line to itself.
  int max_lines = 2;
};

// One subtitle.
struct Cue {
  double start = 0;
  double end = 0;
  std::string text;  // Lines with '\n' between them. The first leaves room for the label.
  std::optional<int> channel;
};

std::string cue_label(std::optional<int> channel);  // "Speaker 1: ", or nothing.

// Cuts a stream of segments into cues, in order of their starts. Only different channels' cues overlap.
class CueCutter {
 public:
  static constexpr double kPause = 0.8;  // Seconds. No cue spans one this long.
  static constexpr double kMinDuration = 1;
  static constexpr double kMaxDuration = 7;

  explicit CueCutter(const CueLayout& layout) : layout_(layout) {}

  // Both return the cues that have become final.
  std::vector<Cue> add(const Segment& segment);
  std::vector<Cue> finish();

 private:
  void cut_passage();
  std::vector<Cue> take_cues_until(double time);

  CueLayout layout_;
  std::vector<Piece> passage_;  // Since the last place where a cue must end.
  std::optional<int> channel_;
  bool starts_turn_ = false;
  std::map<std::optional<int>, double> shown_until_;  // By channel.
  std::deque<Cue> waiting_;                           // For what another channel may yet say before them.
};

}  // namespace myna
