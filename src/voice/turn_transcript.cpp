#include "voice/turn_transcript.h"

#include <utility>

#include "asr/windows/window.h"
#include "text/utf8.h"

namespace myna::voice {
namespace {

constexpr int kLongStretch = to_samples(10);     // Closed at the next pause.
constexpr int kLongestStretch = to_samples(25);  // Closed at a quiet moment.
constexpr int kGuessInterval = to_samples(0.8);

}  // namespace

TurnTranscript::TurnTranscript(Transcriber& transcriber, TranscribeOptions options)
    : transcriber_(&transcriber), options_(std::move(options)) {}

void TurnTranscript::push(std::span<const float> samples) {
  length_ += std::ssize(samples);
  open_.insert(open_.end(), samples.begin(), samples.end());
  if (std::ssize(open_) < kLongestStretch) return;
  const int earliest = static_cast<int>(open_.size()) - kLongStretch;
  close_stretch(is_paused_ ? static_cast<int>(open_.size())
                           : earliest + quietest_point(std::span(open_).subspan(earliest)));
}

void TurnTranscript::pause() {
  if (std::exchange(is_paused_, true)) return;
  if (std::ssize(open_) >= kLongStretch) return close_stretch(static_cast<int>(open_.size()));
  look(options_);
}

void TurnTranscript::guess() {
  if (is_paused_ || look_ || !closed_.empty() || length_ - looked_at_ < kGuessInterval) return;
  TranscribeOptions quick = options_;
  quick.search.beam_size = quick.search.best_of = 1;
  quick.search.temperature_step = 0;
  look(quick);
}

void TurnTranscript::collect() {
  for (; !closed_.empty() && closed_.front()->done(); closed_.pop_front()) {
    closed_text_ += take_text(*closed_.front());
    has_news_ = true;
  }
  if (!look_ || !look_->done()) return;
  earlier_text_ = std::exchange(open_text_, take_text(*std::exchange(look_, nullptr)));
  has_news_ = true;
}

std::optional<std::string> TurnTranscript::text() const {
  if (!is_paused_ || look_ || !closed_.empty()) return std::nullopt;
  return std::string(trim(closed_text_ + open_text_));
}

double TurnTranscript::seconds() const { return to_seconds(length_); }

std::string TurnTranscript::take_new_words() {
  if (!closed_.empty() || !std::exchange(has_news_, false)) return "";
  const std::string guess = closed_text_ + open_text_;
  return text() ? settled_.take_rest(guess) : settled_.take(guess, closed_text_ + earlier_text_);
}

std::shared_ptr<Recording> TurnTranscript::transcribe(std::span<const float> samples,
                                                      const TranscribeOptions& options) const {
  std::shared_ptr<Recording> recording = transcriber_->open(options);
  recording->push(samples);
  recording->finish();
  return recording;
}

std::string TurnTranscript::take_text(Recording& recording) {
  for (std::string& line : recording.take_warnings()) warnings_.insert(std::move(line));
  std::string text;
  for (const Segment& segment : recording.take_segments()) text += segment.text;
  return text;
}

void TurnTranscript::close_stretch(int length) {
  look_.reset();
  open_text_.clear();
  earlier_text_.clear();
  closed_.push_back(transcribe(std::span(open_).first(length), options_));
  open_.erase(open_.begin(), open_.begin() + length);
}

void TurnTranscript::look(const TranscribeOptions& options) {
  look_ = transcribe(open_, options);
  looked_at_ = length_;
}

}  // namespace myna::voice
