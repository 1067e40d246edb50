#include "asr/output/channel_merger.h"

#include <algorithm>
#include <iterator>
#include <utility>

namespace myna {

void ChannelMerger::add(int channel, std::vector<Segment> segments, double settled) {
  std::ranges::move(segments, std::back_inserter(channels_[channel].waiting));
  channels_[channel].settled = settled;
}

std::vector<Segment> ChannelMerger::take() {
  std::vector<Segment> merged;
  while (true) {
    auto& waiting = std::ranges::min_element(channels_, {}, &Channel::next_start)->waiting;
    if (waiting.empty()) return merged;
    merged.push_back(std::move(waiting.front()));
    waiting.pop_front();
  }
}

}  // namespace myna
