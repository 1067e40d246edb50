#include "voice/turn_transcript.h"

#include <algorithm>
#include <utility>

#include "asr/windows/window.h"
#include "text/utf8.h"

namespace myna::voice {
namespace {

constexpr int kLongStretch = to_samples(10);     // Closed at the next pause.
constexpr int kLongestStretch = to_samples(25);  // Closed at a quiet moment.
constexpr int kGuessInterval = to_samples(0.8);
constexpr double kUsualMargins = 0.4;  // Seconds of silence before and after the speech of a turn.

}  // namespace

std::shared_ptr<Recording> transcribe_whole(Transcriber& transcriber, const TranscribeOptions& options,
                                            std::span<const float> samples) {
  std::shared_ptr<Recording> recording = transcriber.open(options);
  recording->push(samples);
  recording->finish();
  return recording;
}

TranscribeOptions hasty(TranscribeOptions options) {
  options.search.beam_size = options.search.best_of = 1;
  options.search.temperature_step = 0;
  return options;
}

TranscribeOptions in_language(TranscribeOptions options, const CallLanguage& language) {
  if (!language.code().empty()) options.languages = {language.code()};
  return options;
}

TurnTranscript::TurnTranscript(Transcriber& transcriber, TranscribeOptions options, CallLanguage language)
    : transcriber_(&transcriber), options_(std::move(options)), language_(std::move(language)) {}

void TurnTranscript::push(std::span<const float> samples) {
  length_ += std::ssize(samples);
  open_.insert(open_.end(), samples.begin(), samples.end());
  if (std::ssize(open_) < kLongestStretch) return;
  const int earliest = static_cast<int>(open_.size()) - kLongStretch;
  close_stretch(is_paused_ ? static_cast<int>(open_.size())
                           : earliest + quietest_point(std::span(open_).subspan(earliest)));
}

// Most gaps that the VAD notices become pauses, so the work starts at once. Only a real pause may close a stretch.
void TurnTranscript::falter() {
  if (is_paused_ || std::ssize(open_) >= kLongStretch) return;
  has_faltered_ = true;
  look(transcribe(open_));
}

void TurnTranscript::pause() {
  if (std::exchange(is_paused_, true) || has_faltered_) return;
  if (std::ssize(open_) >= kLongStretch) return close_stretch(static_cast<int>(open_.size()));
  look(transcribe(open_));
}

void TurnTranscript::resume() {
  if (has_faltered_ && !is_paused_ && look_) {
    look_.reset();
    looked_at_ = seen_;  // Or speech with many short gaps would never get a guess.
  }
  is_paused_ = has_faltered_ = false;
}

void TurnTranscript::guess() {
  if (is_paused_ || has_faltered_ || look_ || !closed_.empty() || length_ - looked_at_ < kGuessInterval) return;
  look({.recording = transcribe_whole(*transcriber_, hasty(in_language(options_, language_)), open_),
        .is_language_settled = true});
}

void TurnTranscript::collect() {
  for (; !closed_.empty(); closed_.pop_front()) {
    const std::optional<std::string> text = take_text(closed_.front());
    if (!text) break;
    closed_text_ += *text;
    has_news_ = true;
  }
  const std::optional<std::string> text = look_ ? take_text(*look_) : std::nullopt;
  if (!text) return;
  look_.reset();
  seen_ = looked_at_;
  earlier_text_ = std::exchange(open_text_, *text);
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

TurnTranscript::Stretch TurnTranscript::transcribe(std::span<const float> samples) const {
  return {{samples.begin(), samples.end()}, transcribe_whole(*transcriber_, options_, samples)};
}

std::optional<std::string> TurnTranscript::take_text(Stretch& stretch) {
  Recording& recording = *stretch.recording;
  if (!recording.done()) return std::nullopt;
  std::string text;
  std::vector<float> probabilities;
  double speech = 0;
  for (const Segment& segment : recording.take_segments()) {
    text += segment.text;
    for (const TimedToken& token : segment.tokens) {
      if (!token.special) probabilities.push_back(token.probability);
    }
    speech += segment.end - segment.start;
  }
  if (!std::exchange(stretch.is_language_settled, true)) {
    const HeardLanguage heard{recording.language(), recording.language_probability(),
                              std::min(speech, to_seconds(std::ssize(stretch.samples)) - kUsualMargins)};
    if (heard.seconds > heard_language_.seconds) heard_language_ = heard;
    if (language_.overrules(heard)) {
      stretch.recording = transcribe_whole(*transcriber_, in_language(options_, language_), stretch.samples);
      return take_text(stretch);
    }
  }
  if (!probabilities.empty()) probabilities_ = std::move(probabilities);
  for (std::string& line : recording.take_warnings()) warnings_.insert(std::move(line));
  return text;
}

void TurnTranscript::close_stretch(int length) {
  look_.reset();
  open_text_.clear();
  earlier_text_.clear();
  closed_.push_back(transcribe(std::span(open_).first(length)));
  open_.erase(open_.begin(), open_.begin() + length);
}

void TurnTranscript::look(Stretch stretch) {
  look_ = std::move(stretch);
  looked_at_ = length_;
}

}  // namespace myna::voice
