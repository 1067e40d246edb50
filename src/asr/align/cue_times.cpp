#include "asr/align/cue_times.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "text/utf8.h"

namespace myna {
namespace {

constexpr double kLeastStep = 0.04;  // Between the starts of two cues, in seconds. Players drop one that takes no time.

// Where an old time falls between two cues that were heard, either of which may be null. This undoes a shift, and a
// change of frame rate.
double new_time(double old_time, const RetimedCue* before, const RetimedCue* after) {
  if (before != nullptr && after != nullptr && after->original->start > before->original->start) {
    const double share = (old_time - before->original->start) / (after->original->start - before->original->start);
    return std::lerp(before->segment->start, after->segment->start, share);
  }
  const RetimedCue* nearest = before != nullptr ? before : after;
  return nearest == nullptr ? old_time : old_time + nearest->segment->start - nearest->original->start;
}

void place_unheard(std::span<const RetimedCue> cues, const RetimedCue* before, const RetimedCue* after,
                   const CueLayout& layout, HeardSpan span) {
  auto remaining = static_cast<double>(cues.size());
  const double latest = after != nullptr ? after->segment->start : span.end;
  double earliest = span.start;
  if (before != nullptr) {
    // With no pause to show them in, they take up to half of the cue before.
    const Segment& speech = *before->segment;
    earliest = std::max(std::min(speech.end + layout.cue_gap, latest - remaining * kLeastStep),
                        std::midpoint(speech.start, speech.end));
  }
  const double step = std::clamp((latest - earliest) / remaining, 0.0, layout.min_cue_duration + layout.cue_gap);
  for (const RetimedCue& cue : cues) {
    const double start = new_time(cue.original->start, before, after);
    cue.segment->start = std::max(earliest, std::min(start, latest - remaining-- * step));
    cue.segment->end = std::min(latest, cue.segment->start + std::max(0.0, cue.original->end - cue.original->start));
    earliest = cue.segment->start + step;
  }
}

double wanted_end(const RetimedCue& cue, const CueLayout& layout) {
  const Segment& segment = *cue.segment;
  const auto characters = static_cast<double>(count_characters(trim(segment.text)));
  const double reading = layout.reading_speed > 0 ? characters / layout.reading_speed : 0;
  return std::max(segment.end + (cue.was_heard ? layout.cue_hold : 0),
                  segment.start + std::max(layout.min_cue_duration, std::min(reading, layout.max_cue_duration)));
}

}  // namespace

void time_cues(std::span<const RetimedCue> cues, const CueLayout& layout, HeardSpan span) {
  // A cue may open with words that were not said, which lie at the end of the speech before it.
  for (const RetimedCue& cue : cues) {
    const auto said = std::ranges::find_if(cue.segment->words, [](const Word& word) { return word.end > word.start; });
    if (said != cue.segment->words.end()) cue.segment->start = said->start;
  }
  for (auto first = cues.begin(); first != cues.end();) {
    const auto last = std::ranges::find_if(first, cues.end(), &RetimedCue::was_heard);
    const RetimedCue* after = last == cues.end() ? nullptr : &*last;
    if (first != last) place_unheard({first, last}, first == cues.begin() ? nullptr : &first[-1], after, layout, span);
    first = after == nullptr ? last : last + 1;
  }
  for (std::size_t i = 1; i < cues.size(); ++i)
    cues[i].segment->start = std::max(cues[i].segment->start, cues[i - 1].segment->start + kLeastStep);

  for (std::size_t i = 0; i < cues.size(); ++i) {
    Segment& segment = *cues[i].segment;
    const double limit = i + 1 < cues.size() ? cues[i + 1].segment->start - layout.cue_gap : span.end;
    const double halfway = i + 1 < cues.size() ? std::midpoint(segment.start, cues[i + 1].segment->start) : 0;
    segment.end =
        std::max(std::min(wanted_end(cues[i], layout), std::max(limit, halfway)), segment.start + kLeastStep / 2);
    for (Word& word : segment.words) {
      word.start = cues[i].was_heard ? std::clamp(word.start, segment.start, segment.end) : segment.start;
      word.end = cues[i].was_heard ? std::clamp(word.end, segment.start, segment.end) : segment.start;
    }
  }
}

}  // namespace myna
