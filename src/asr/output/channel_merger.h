#pragma once

#include <deque>
#include <vector>

#include "asr/transcript.h"

namespace myna {

// Merges the segments of channels that are transcribed apart, in order of their starts.
class ChannelMerger {
 public:
  explicit ChannelMerger(int channels) : channels_(channels) {}

  // `settled` is a time before which no later segment of this channel starts: infinity at its end.
  void add(int channel, std::vector<Segment> segments, double settled);

  // The segments that no other can come before.
  std::vector<Segment> take();

 private:
  struct Channel {
    double next_start() const { return waiting.empty() ? settled : waiting.front().start; }

    std::deque<Segment> waiting;
    double settled = 0;
  };

  std::vector<Channel> channels_;
};

}  // namespace myna
