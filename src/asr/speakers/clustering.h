#pragma once

#include <deque>
#include <span>
#include <vector>

#include "asr/speakers/options.h"
#include "asr/speakers/snippets.h"
#include "asr/speakers/voice_groups.h"

namespace myna::speakers {

// A sample of a voice mostly comes from another day and microphone, which makes it less similar to its speaker than a
// recording's own snippets are.
inline constexpr float kSameVoiceElsewhere = 0.55F;

// Decides who a recording's speakers are, in constant memory. Whenever the groups of snippets grow too many, the most
// alike are merged, so the time grows only linearly with the recording.
class VoiceClusters {
 public:
  void add(const Snippet& snippet, const Activity& activity);  // In order of time.

  // The speakers so far, the most talkative first. There are fewer than `count` allows only if snippets are too few.
  // Samples of `known` voices keep apart two speakers who would otherwise be taken for one.
  std::vector<VoicePrint> speakers(SpeakerCount count, std::span<const VoicePrint> known = {}) const;

 private:
  struct Recent {
    int frame;  // One that stands for the snippet.
    float seconds;
    int group;
  };

  VoiceGroups groups_;
  std::deque<Recent> recent_;  // The snippets that may share a window with the next one.
};

}  // namespace myna::speakers
