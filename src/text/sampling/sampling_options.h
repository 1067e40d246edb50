#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace myna {

struct LogitBias {
  int token;
  float bias;  // Minus infinity bans the token.
};

// The rules, in the order in which they apply, which is llama.cpp's. The defaults leave the model's distribution as
// it is. A window counts the latest tokens; kWholeText takes them all.
struct SamplingOptions {
  static constexpr int kWholeText = -1;

  std::vector<LogitBias> logit_bias;

  float repetition_penalty = 1;  // Scales down the logit of a token in the prompt or the output.
  float presence_penalty = 0;    // Subtracted once from that of a token in the output.
  float frequency_penalty = 0;   // Subtracted for each time it is in the output.
  int penalty_window = 64;

  // DRY: a token that would extend a repeat of n >= allowed_length tokens loses multiplier * base^(n - allowed_length).
  float dry_multiplier = 0;
  float dry_base = 1.75F;
  int dry_allowed_length = 2;
  int dry_window = kWholeText;
  std::vector<std::string> dry_breakers = {"\n", ":", "\"", "*"};  // No repeat reaches across one of these.

  int top_k = 0;  // 0 keeps all.
  float typical_p = 1;
  float top_p = 1;
  float min_p = 0;

  // XTC: with this probability, of the tokens whose probability reaches the threshold only the least likely stays.
  float xtc_probability = 0;
  float xtc_threshold = 0.1F;

  float temperature = 1;              // 0 takes the likeliest token that is left.
  std::optional<std::uint64_t> seed;  // A random one if absent.

  // An error names the option that is out of range.
  void validate() const;
};

}  // namespace myna
