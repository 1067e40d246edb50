#include "asr/vad/span_finder.h"

#include <algorithm>

#include "asr/vad/silero.h"
#include "core/error.h"

namespace myna {
namespace {

constexpr int kFrame = SileroVad::kFrameSamples;
constexpr double kShortestCuttingPause = 0.098 * kSpeechRate;

}  // namespace

SpanFinder::SpanFinder(const VadOptions& options)
    : speech_threshold_(options.threshold),
      silence_threshold_(options.silence_threshold.value_or(std::max(options.threshold - 0.15F, 0.01F))),
      min_speech_(options.min_speech * kSpeechRate),
      min_silence_(options.min_silence * kSpeechRate),
      max_speech_((options.max_speech - 2 * options.padding) * kSpeechRate - kFrame) {
  require_in_range(options, kVadFields);
  require(max_speech_ > 0, "the longest speech, {} s, must be longer than a frame and its padding", options.max_speech);
}

void SpanFinder::close(std::int64_t end, bool long_enough) {
  if (long_enough) spans_.push_back({begin_, end});
  speaking_ = false;
  quiet_since_ = 0;
  longest_pause_ = {};
}

void SpanFinder::push(float probability) {
  const std::int64_t now = std::exchange(position_, position_ + kFrame);
  const auto since = [now](std::int64_t then) { return static_cast<double>(now - then); };
  const bool speech = probability >= speech_threshold_;
  const bool silence = probability < silence_threshold_;

  if (!speaking_) {
    speaking_ = speech;
    begin_ = now;
    return;
  }
  if (speech && quiet_since_ != 0) {
    if (since(quiet_since_) > kShortestCuttingPause && now - quiet_since_ > longest_pause_.length())
      longest_pause_ = {quiet_since_, now};
    quiet_since_ = 0;
  }
  if (since(begin_) > max_speech_) {
    const bool has_pause = longest_pause_.length() > 0;
    const SampleSpan cut = has_pause ? longest_pause_ : SampleSpan{now, now};
    const bool goes_on = has_pause || (quiet_since_ == 0 && !silence);
    close(cut.begin, true);
    speaking_ = goes_on;
    begin_ = cut.end;
    if (!has_pause) return;
  }
  if (silence) {
    if (quiet_since_ == 0) quiet_since_ = now;
    if (since(quiet_since_) >= min_silence_)
      close(quiet_since_, static_cast<double>(quiet_since_ - begin_) > min_speech_);
  }
}

void SpanFinder::finish(std::int64_t samples) {
  if (speaking_) close(samples, static_cast<double>(samples - begin_) > min_speech_);
  position_ = samples;
}

}  // namespace myna
