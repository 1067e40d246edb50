#pragma once

#include <optional>
#include <span>
#include <vector>

namespace myna::speakers {

// What any number of embeddings tell of one voice.
//
// An embedding is taken to be the voice's own direction plus noise, of which a short snippet has more. Noise lowers the
// cosine of two embeddings, so one threshold on it would not suit a word and an hour alike. A print keeps the sums that
// correct for that.
class VoicePrint {
 public:
  VoicePrint() = default;
  VoicePrint(std::span<const float> embedding, float seconds);  // The embedding has length 1.

  void add(const VoicePrint& other);
  float seconds() const { return seconds_; }

  friend float similarity(const VoicePrint& first, const VoicePrint& second);

 private:
  void estimate_length();

  std::vector<float> sum_;  // Of the embeddings, each times its seconds.
  float seconds_ = 0;

  // Over the snippets, of the length that each one's voice is expected to add to the sum, and of two kinds of squares.
  float signal_ = 0, signal_squares_ = 0, seconds_squares_ = 0;
  float length_ = 0;  // Of the voice's share of the sum.
};

// Estimates the cosine of the two voices' own directions.
float similarity(const VoicePrint& first, const VoicePrint& second);

// For each of `found`, the one of `known` that is the same voice. No two get the same one.
std::vector<std::optional<int>> match_voices(std::span<const VoicePrint> found, std::span<const VoicePrint> known,
                                             float least_similarity);

}  // namespace myna::speakers
