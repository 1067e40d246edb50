#include "asr/windows/window.h"

#include <algorithm>

namespace myna {
namespace {

std::int64_t place_within(const Speech& speech, int position) {
  return std::clamp(position, speech.begin, speech.end) + speech.offset;
}

}  // namespace

int Window::speech_within(Range range) const {
  int total = 0;
  for (const Speech& span : speech) total += span.overlap(range);
  return total;
}

std::int64_t Window::pause_before(std::size_t index) const {
  return speech[index].begin + speech[index].offset - (speech[index - 1].end + speech[index - 1].offset);
}

SampleSpan Window::place_word(Range range) const {
  // Negative when they are apart, so that a word in silence goes to the nearest speech.
  const auto shared = [range](const Speech& span) {
    return std::min(range.end, span.end) - std::max(range.begin, span.begin);
  };
  const Speech& best = *std::ranges::max_element(speech, {}, shared);
  return {place_within(best, range.begin), place_within(best, range.end)};
}

SampleSpan Window::place_phrase(Range range) const {
  static constexpr int kEdge = to_samples(0.4);
  const auto covered = [range](const Speech& span) { return span.overlap(range) > std::min(kEdge, span.length() / 2); };
  const auto first = std::ranges::find_if(speech, covered);
  if (first == speech.end()) return place_word(range);
  const auto last = std::find_if(speech.rbegin(), speech.rend(), covered);
  return {place_within(*first, range.begin), place_within(*last, range.end)};
}

Window Window::slice(Range range) const {
  Window part{.samples = {samples.begin() + range.begin, samples.begin() + range.end}};
  for (const Speech& span : speech) {
    if (span.overlap(range) == 0) continue;
    const Range kept{std::max(span.begin, range.begin) - range.begin, std::min(span.end, range.end) - range.begin};
    part.speech.push_back({kept, span.offset + range.begin});
  }
  return part;
}

std::vector<Window> Window::split(std::int64_t least_pause) const {
  std::vector<Window> parts;
  int begin = 0;
  for (std::size_t i = 1; i < speech.size(); ++i) {
    if (pause_before(i) < least_pause) continue;
    const int middle = (speech[i - 1].end + speech[i].begin) / 2;
    parts.push_back(slice({std::exchange(begin, middle), middle}));
  }
  parts.push_back(slice({begin, length()}));
  return parts;
}

}  // namespace myna
