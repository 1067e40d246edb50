#include "asr/windows/speech_packer.h"

#include <algorithm>
#include <numeric>

namespace myna {
namespace {

// Sparse speech does not hold more of the recording in memory than this, nor keep its text waiting longer.
constexpr int kLongestStretch = to_samples(120);

}  // namespace

SpeechPacker::SpeechPacker(const VadOptions& vad, const PackingOptions& options)
    : finder_(vad), options_(options), padding_(std::min(to_samples(vad.padding), options.capacity / 8)) {}

void SpeechPacker::push(std::span<const float> samples, std::span<const float> probabilities) {
  samples_.insert(samples_.end(), samples.begin(), samples.end());
  for (const float probability : probabilities) push_frame(probability);

  const std::vector<SampleSpan> speech = unpacked_speech();
  const std::int64_t needed = std::max(packed_until_, (speech.empty() ? heard() : speech.front().begin) - padding_);
  samples_.erase(samples_.begin(), samples_.begin() + (needed - first_sample_));
  first_sample_ = needed;
}

void SpeechPacker::finish(std::span<const float> probabilities) {
  push({}, probabilities);
  finder_.finish(first_sample_ + std::ssize(samples_));
  collect_spans();
  if (!ended_.empty()) emit(unpacked_speech(), heard());
  first_sample_ += std::ssize(std::exchange(samples_, {}));
}

void SpeechPacker::push_frame(float probability) {
  finder_.push(probability);
  collect_spans();
  const std::vector<SampleSpan> speech = unpacked_speech();
  if (speech.empty()) return;
  const std::int64_t pause = heard() - speech.back().end;
  if (packed_length(speech) > options_.capacity) {
    emit_best_part(speech);
  } else if (pause >= options_.ending_pause || (pause > padding_ && heard() - speech.front().begin > kLongestStretch)) {
    emit(speech, heard());
  }
}

void SpeechPacker::collect_spans() {
  for (const SampleSpan& span : finder_.take_spans()) {
    if (span.end > packed_until_) ended_.push_back({std::max(span.begin, packed_until_), span.end});
  }
}

std::vector<SampleSpan> SpeechPacker::unpacked_speech() const {
  std::vector<SampleSpan> speech = ended_;
  const std::int64_t open = std::max(packed_until_, finder_.open_since().value_or(heard()));
  if (open < heard()) speech.push_back({open, heard()});
  return speech;
}

std::int64_t SpeechPacker::packed_length(Spans spans) const {
  std::int64_t length = 2 * padding_ + spans.front().length();
  for (std::size_t i = 1; i < spans.size(); ++i)
    length += std::min(2 * padding_, spans[i].begin - spans[i - 1].end) + spans[i].length();
  return length;
}

// No sample from `end` on is used.
Window SpeechPacker::pack(Spans spans, std::int64_t end) const {
  Window window;
  window.samples.reserve(packed_length(spans));
  std::int64_t copied = std::max(packed_until_, first_sample_);
  for (std::size_t i = 0; i < spans.size(); ++i) {
    const std::int64_t from = std::max(copied, spans[i].begin - padding_);
    copied = std::min(spans[i].end + padding_, i + 1 < spans.size() ? spans[i + 1].begin : end);
    const std::int64_t offset = from - window.length();
    window.speech.push_back(
        {{static_cast<int>(spans[i].begin - offset), static_cast<int>(spans[i].end - offset)}, offset});
    window.samples.insert(window.samples.end(), samples_.begin() + (from - first_sample_),
                          samples_.begin() + (copied - first_sample_));
  }
  return window;
}

void SpeechPacker::emit(Spans spans, std::int64_t end) {
  windows_.push_back(pack(spans, end));
  packed_until_ = std::min(spans.back().end + padding_, end);
  std::erase_if(ended_, [this](const SampleSpan& span) { return span.end <= packed_until_; });
  if (!ended_.empty()) ended_.front().begin = std::max(ended_.front().begin, packed_until_);
}

// A long pause probably ends a sentence, and a full window wastes least. A third of the window is worth half a second.
void SpeechPacker::emit_best_part(std::vector<SampleSpan> spans) {
  std::size_t best = 0;
  double best_worth = 0;
  for (std::size_t count = 1; count < spans.size(); ++count) {
    const double fill = static_cast<double>(packed_length(Spans(spans).first(count))) / options_.capacity;
    const double worth = std::min(1.0, to_seconds(spans[count].begin - spans[count - 1].end)) + 1.5 * fill;
    if (fill <= 1 && worth > best_worth) best = count, best_worth = worth;
  }
  if (best > 0) return emit(Spans(spans).first(best), std::midpoint(spans[best - 1].end, spans[best].begin));

  const std::int64_t last = std::min(spans.front().end, spans.front().begin + options_.capacity - 2 * padding_);
  const std::int64_t first = last - options_.capacity / 4;
  spans.front().end = first + quietest_point(std::span(samples_).subspan(first - first_sample_, last - first));
  emit(Spans(spans).first(1), spans.front().end);
}

std::optional<Window> SpeechPacker::unfinished_window() const {
  const std::vector<SampleSpan> speech = unpacked_speech();
  return speech.empty() ? std::nullopt : std::optional(pack(speech, heard()));
}

}  // namespace myna
