#include "asr/speakers/voice_print.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace myna::speakers {
namespace {

// An embedding of so many seconds is half noise.
constexpr float kNoiseSeconds = 1.2F;

float dot(std::span<const float> first, std::span<const float> second) {
  return std::transform_reduce(first.begin(), first.end(), second.begin(), 0.0F);
}

}  // namespace

VoicePrint::VoicePrint(std::span<const float> embedding, float seconds)
    : sum_(embedding.begin(), embedding.end()),
      seconds_(seconds),
      signal_(seconds * std::sqrt(seconds / (seconds + kNoiseSeconds))),
      signal_squares_(signal_ * signal_),
      seconds_squares_(seconds * seconds),
      length_(signal_) {
  for (float& value : sum_) value *= seconds;
}

void VoicePrint::add(const VoicePrint& other) {
  sum_.resize(std::max(sum_.size(), other.sum_.size()));
  std::ranges::transform(other.sum_, sum_, sum_.begin(), std::plus());
  seconds_ += other.seconds_;
  signal_ += other.signal_;
  signal_squares_ += other.signal_squares_;
  seconds_squares_ += other.seconds_squares_;
  estimate_length();
}

// In a noisy room, a voice's snippets agree less than their lengths suggest. The products of different snippets show by
// how much, and count for more the more there are.
void VoicePrint::estimate_length() {
  constexpr float kPrior = 30;  // As squared seconds of speech that agrees as expected.
  constexpr float kLeastAgreement = 0.4F;
  const float found = dot(sum_, sum_) - seconds_squares_, expected = signal_ * signal_ - signal_squares_;
  length_ = signal_ * std::sqrt(std::max((found + kPrior) / (expected + kPrior), kLeastAgreement));
}

float similarity(const VoicePrint& first, const VoicePrint& second) {
  return dot(first.sum_, second.sum_) / (first.length_ * second.length_);
}

std::vector<std::optional<int>> match_voices(std::span<const VoicePrint> found, std::span<const VoicePrint> known,
                                             float least_similarity) {
  struct Pair {
    float similarity;
    int found, known;
  };
  std::vector<Pair> pairs;
  for (int i = 0; i < std::ssize(found); ++i) {
    for (int j = 0; j < std::ssize(known); ++j) {
      if (const float value = similarity(found[i], known[j]); value >= least_similarity) pairs.push_back({value, i, j});
    }
  }
  std::ranges::sort(pairs, std::greater(), &Pair::similarity);
  std::vector<std::optional<int>> matches(found.size());
  for (const Pair& pair : pairs) {
    if (!matches[pair.found] && std::ranges::count(matches, pair.known) == 0) matches[pair.found] = pair.known;
  }
  return matches;
}

}  // namespace myna::speakers
