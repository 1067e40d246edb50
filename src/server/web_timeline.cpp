#include "server/web_timeline.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <utility>

#include "asr/options.h"
#include "asr/output/writers.h"

namespace myna {
namespace {

constexpr std::size_t kSamplesPerLevel = kSpeechRate / 50;

nlohmann::json timed_words(const Segment& segment) {
  nlohmann::json words = nlohmann::json::array();
  for (const Word& word : segment.words) {
    words.push_back({{"text", word.text}, {"start", word.start}, {"end", word.end}});
  }
  return words;
}

}  // namespace

WebTimeline::WebTimeline() : srt_(make_srt_writer({})), vtt_(make_vtt_writer({})), txt_(make_txt_writer({})) {}

void WebTimeline::hear(std::span<const float> samples) {
  summary_.end += static_cast<double>(samples.size()) / kSpeechRate;
  for (const float sample : samples) {
    peak_ = std::max(peak_, std::abs(sample));
    if (++peak_samples_ == kSamplesPerLevel) end_level();
  }
}

void WebTimeline::add(const Segment& segment) {
  segments_.push_back(segment);
  for (TranscriptWriter* writer : {srt_.get(), vtt_.get(), txt_.get()}) writer->add(segment);
}

void WebTimeline::finish() {
  if (peak_samples_ > 0) end_level();
  for (TranscriptWriter* writer : {srt_.get(), vtt_.get(), txt_.get()}) writer->finish(summary_);
}

std::optional<std::string> WebTimeline::take_event(double progress) {
  const std::string vtt = vtt_->take();  // The other files grow only when this one does, or with a segment.
  if (levels_.empty() && segments_.empty() && vtt.empty()) return std::nullopt;

  nlohmann::json segments = nlohmann::json::array();
  for (const Segment& segment : std::exchange(segments_, {})) {
    segments.push_back({{"language", segment.language}, {"words", timed_words(segment)}});
  }
  const nlohmann::json event = {{"type", "myna.timeline"},
                                {"progress", progress},
                                {"levels", std::exchange(levels_, {})},
                                {"segments", std::move(segments)},
                                {"files", {{"srt", srt_->take()}, {"vtt", vtt}, {"txt", txt_->take()}}}};
  return event.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

// The square root spends the 8 bits on quiet speech too.
void WebTimeline::end_level() {
  levels_.push_back(static_cast<int>(std::lround(255 * std::sqrt(std::min(std::exchange(peak_, 0), 1.0F)))));
  peak_samples_ = 0;
}

}  // namespace myna
