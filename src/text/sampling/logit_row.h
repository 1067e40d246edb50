#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace myna {

struct RankedToken {
  int token;
  float logit;
  float weight = 0;  // What a rule adds up: a probability, or 1.
  float rank = 0;    // What a rule orders by, least first.
};

// The standard deviation of the logits that it is given.
class Spread {
 public:
  void add(double logit) {
    count_ += 1;
    sum_ += logit;
    squares_ += logit * logit;
  }
  float deviation() const;

 private:
  double count_ = 0, sum_ = 0, squares_ = 0;
};

// A copy of one row of logits, with the maximum of each block of tokens. Few blocks hold a likely token, so most
// questions are answered without reading the row again.
class LogitRow {
 public:
  // Returns the copy, with banned tokens at minus infinity. It may be changed until `index` is called.
  std::span<float> load(std::span<const float> logits, std::span<const std::uint32_t> mask);

  void ban(int token);

  // Needed after any change. A NaN, plus infinity, or a row with no token left is an error.
  void index();

  int size() const { return size_; }
  float max() const { return max_; }
  int argmax() const;
  float deviation() const;  // Of the logits of the tokens that are not banned.

  // A logit that at least `count` tokens reach, and few more.
  float floor_for(int count);

  // The tokens that reach `floor` and are not banned, in order.
  void gather(float floor, std::vector<RankedToken>& candidates) const;

  // The sum of exp((logit - max) / temperature).
  double total_weight(float temperature);

  // The token at which that sum, in the order of tokens, passes `share` of its total.
  int draw(float temperature, double share);

 private:
  static constexpr std::size_t kBlock = 64;

  std::span<const float, kBlock> block(std::size_t index) const {
    return std::span(logits_).subspan(index * kBlock).first<kBlock>();
  }

  std::vector<float> logits_;  // Padded to whole blocks.
  std::vector<float> block_maxima_, block_weights_, scratch_;
  int size_ = 0;
  float max_ = 0;
};

}  // namespace myna
