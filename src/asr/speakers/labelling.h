#pragma once

#include <span>
#include <vector>

#include "asr/speakers/snippets.h"
#include "asr/speakers/voice_print.h"

namespace myna::speakers {

struct FrameTurn : FrameRange {
  int voice = 0;
};

// Who speaks when within `frames`, in order of the turns' starts. Each local speaker of each window is taken for one of
// `voices`, and the windows then vote on each frame. With no voices, all speech is voice 0's.
std::vector<FrameTurn> label_frames(const Activity& activity, std::span<const Snippet> snippets,
                                    std::span<const VoicePrint> voices, FrameRange frames);

}  // namespace myna::speakers
