#pragma once

#include <span>
#include <vector>

#include "asr/speakers/voice_print.h"

namespace myna::speakers {

// What the segmenter has said of pairs of snippets that it heard in one window, in seconds of speech.
struct Verdict {
  float same = 0;
  float different = 0;
};

// Groups of snippets, for agglomerative clustering.
class VoiceGroups {
 public:
  using Measure = float (VoiceGroups::*)(int, int) const;

  int size() const { return static_cast<int>(prints_.size()); }
  const VoicePrint& print(int group) const { return prints_[group]; }

  int add(VoicePrint snippet);  // Gives its group.
  void add_verdict(int first, int second, Verdict verdict);

  // The similarity of two groups' voices, moved a little by the segmenter's verdicts. Those tell apart voices that a
  // telephone line has made alike, and hold together one that changes its tone.
  float affinity(int first, int second) const;

  float cheapness(int first,
                  int second) const;  // Ward's criterion: the less speech a merger would misplace, the higher.

  // Merges the pair that measures highest again and again, while that is at least `least` and more than `fewest` groups
  // remain. They are then numbered anew, the most talkative first. It returns each old group's new number.
  std::vector<int> agglomerate(Measure measure, float least, int fewest);

  void keep(std::span<const int> groups);  // They are numbered in this order.

 private:
  void merge(int kept, int merged);

  std::vector<VoicePrint> prints_;
  std::vector<std::vector<Verdict>> verdicts_;  // For each pair, both ways round.
};

}  // namespace myna::speakers
