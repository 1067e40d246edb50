#include "voice/echo/playback.h"

#include <algorithm>
#include <array>
#include <utility>

#include "asr/windows/window.h"
#include "text/spoken_words.h"
#include "text/utf8.h"

namespace myna::voice {
namespace {

constexpr int kMemory = to_samples(6);
constexpr int kLongestQueue = to_samples(600);  // A client may ask for replies and never play them.
constexpr int kLongestOverrun = to_samples(3);  // A player that ignores a stop is heard to do so within this time.
constexpr int kBreak = to_samples(0.3);         // A shorter gap is a stall within a reply.
constexpr int kWordLength = to_samples(0.3);    // In ordinary speech.
constexpr std::size_t kLongestText = 2048;      // In bytes. Only unspoken markup makes a sentence longer.

}  // namespace

void Playback::add(std::int64_t now, std::string_view text, std::span<const float> samples, int rate) {
  if (is_stopped()) drop_rest();
  if (std::ssize(sound_) > kLongestQueue) return;
  if (std::exchange(rate_, rate) != rate) resampler_.emplace(rate, kSpeechRate);

  if (now > queue_end() + kBreak) start_ = now;
  if (now > queue_end() + kMemory) {
    sound_.clear();
    pieces_.clear();
    begin_ = now;
  }
  if (now > queue_end()) sound_.resize(now - begin_);
  if (!trim(text).empty()) {
    if (!pieces_.empty() && pieces_.back().start == queue_end()) pieces_.pop_back();  // It made no sound.
    pieces_.push_back({queue_end(), valid_utf8(text.substr(text.size() - std::min(text.size(), kLongestText)))});
  }
  if (samples.empty()) return;
  const std::span<const float> converted = resampler_->convert(samples);
  sound_.insert(sound_.end(), converted.begin(), converted.end());
}

void Playback::stop(std::int64_t now) {
  if (now < end()) stopped_at_ = std::max(now, begin_);
}

void Playback::drop_rest() {
  sound_.resize(*std::exchange(stopped_at_, std::nullopt) - begin_);
  std::erase_if(pieces_, [&](const Piece& piece) { return piece.start >= queue_end(); });
}

void Playback::advance(std::int64_t now) {
  if (is_stopped() && now > end() + kLongestOverrun) drop_rest();
  const std::int64_t old = std::clamp<std::int64_t>(now - kMemory - begin_, 0, end() - begin_);
  sound_.erase(sound_.begin(), sound_.begin() + old);
  begin_ += old;
  while (pieces_.size() > 1 && pieces_[1].start < begin_) pieces_.pop_front();
}

std::vector<float> Playback::queued(std::int64_t from, int count) const {
  std::vector<float> samples(count);
  const std::int64_t first = std::max(from, begin_);
  const std::int64_t last = std::min(from + count, queue_end());
  if (first < last) std::copy_n(sound_.begin() + (first - begin_), last - first, samples.begin() + (first - from));
  return samples;
}

std::vector<float> Playback::played(std::int64_t from, int count) const {
  std::vector<float> samples = queued(from, static_cast<int>(std::clamp<std::int64_t>(end() - from, 0, count)));
  samples.resize(count);
  return samples;
}

std::vector<std::string> Playback::words(std::int64_t from, std::int64_t to) const {
  std::vector<std::string> found;
  for (std::size_t i = 0; i < pieces_.size() && pieces_[i].start < to; ++i) {
    const std::vector<std::string> all = spoken_words(pieces_[i].text);
    const std::int64_t start = pieces_[i].start;
    // The last piece's sound may not all have come yet.
    const std::int64_t length = i + 1 < pieces_.size() ? pieces_[i + 1].start - start
                                                       : std::max(queue_end() - start, std::ssize(all) * kWordLength);
    for (std::int64_t k = 0, count = std::ssize(all); k < count; ++k) {
      if (start + length * (k + 1) / count >= from && start + length * k / count < to) found.push_back(all[k]);
    }
  }
  return found;
}

bool Playback::ends_with_question() const {
  constexpr auto kQuestionMarks = std::to_array<std::string_view>({"?", "？", "؟"});
  return !is_stopped() && !pieces_.empty() && std::ranges::any_of(kQuestionMarks, [&](std::string_view mark) {
    return pieces_.back().text.find(mark) != std::string::npos;
  });
}

}  // namespace myna::voice
