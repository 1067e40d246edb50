#include "server/web_timeline.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "asr/options.h"
#include "asr/output/writers.h"
#include "text/utf8.h"

namespace myna {

void WebTimeline::hear(std::span<const float> samples) {
  constexpr std::size_t kSamplesPerLevel = kSpeechRate / 50;
  for (const float sample : samples) {
    peak_ = std::max(peak_, std::abs(sample));
    if (++peak_samples_ < kSamplesPerLevel) continue;
    // The square root spends the 8 bits on quiet speech too.
    levels_.push_back(static_cast<int>(std::lround(255 * std::sqrt(std::min(std::exchange(peak_, 0), 1.0F)))));
    peak_samples_ = 0;
  }
}

std::string WebTimeline::take_event(std::span<const Segment> segments, const RecordingSummary& summary,
                                    double progress) {
  const std::unique_ptr<TranscriptWriter> writer = make_json_writer({.words = true});
  for (const Segment& segment : segments) writer->add(segment);
  writer->finish(summary);
  return fmt::format(R"({{"type":"myna.timeline","progress":{},"levels":[{}],"transcript":{}}})", progress,
                     fmt::join(std::exchange(levels_, {}), ","), trim(writer->take()));
}

}  // namespace myna
