#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "text/options/fields.h"

namespace myna {

struct LogitBias {
  int token;
  float bias;  // Minus infinity bans the token.
};

std::optional<LogitBias> parse_logit_bias(std::string_view text);  // Reads "ID=BIAS".

// The rules, in the order in which they apply, which is llama.cpp's. The defaults here leave the model's distribution
// as it is; a loaded model has defaults of its own. A window counts the latest tokens, and kWholeText takes them all.
struct SamplingOptions {
  static constexpr int kWholeText = -1;
  static constexpr double kMaxPenalty = 1000;  // Far above any use, and too small to make a logit overflow.

  std::vector<LogitBias> logit_bias;

  float repetition_penalty = 1;
  float presence_penalty = 0;
  float frequency_penalty = 0;
  int penalty_window = 64;

  // DRY: a token that would extend a repeat of n >= allowed_length tokens loses multiplier * base^(n - allowed_length).
  float dry_multiplier = 0;
  float dry_base = 1.75F;
  int dry_allowed_length = 2;
  int dry_window = kWholeText;
  std::vector<std::string> dry_breakers = {"\n", ":", "\"", "*"};

  int top_k = 0;
  float typical_p = 1;
  float top_p = 1;
  float min_p = 0;

  // XTC: with this probability, of the tokens whose probability reaches the threshold only the least likely stays.
  float xtc_probability = 0;
  float xtc_threshold = 0.1F;

  float temperature = 1;
  std::optional<std::uint64_t> seed;  // A random one if absent.

  // An error names the option that is out of range.
  void validate() const;
};

inline constexpr std::tuple kSamplingFields{
    field("temperature", &SamplingOptions::temperature, rule::Range{0.0, 1000.0}, "0 always takes the likeliest token"),
    field("seed", &SamplingOptions::seed, rule::kSeed, "Makes the text repeatable; by default it is random"),
    field("top_k", &SamplingOptions::top_k, rule::Range{0, rule::kUnlimited},
          "Keep this many likeliest tokens; 0 keeps all"),
    field("top_p", &SamplingOptions::top_p, rule::kProbability,
          "Keep the likeliest tokens that add up to this probability"),
    field("min_p", &SamplingOptions::min_p, rule::kProbability,
          "Keep tokens at least this many times as likely as the best"),
    field("typical_p", &SamplingOptions::typical_p, rule::kProbability,
          "Keep the most typical tokens that add up to this probability"),
    field("repetition_penalty", &SamplingOptions::repetition_penalty,
          rule::Range{1 / SamplingOptions::kMaxPenalty, SamplingOptions::kMaxPenalty},
          "Divides the logits of recent tokens, those of the prompt included; 1 is none"),
    field("presence_penalty", &SamplingOptions::presence_penalty,
          rule::Range{-SamplingOptions::kMaxPenalty, SamplingOptions::kMaxPenalty},
          "Subtracted once from the logit of a token in the recent output"),
    field("frequency_penalty", &SamplingOptions::frequency_penalty,
          rule::Range{-SamplingOptions::kMaxPenalty, SamplingOptions::kMaxPenalty},
          "Subtracted from a token's logit for each time that it is in the recent output"),
    field("penalty_window", &SamplingOptions::penalty_window,
          rule::Range{SamplingOptions::kWholeText, rule::kUnlimited}, "Tokens that count as recent; -1 for all"),
    field("dry_multiplier", &SamplingOptions::dry_multiplier, rule::Range{0.0, SamplingOptions::kMaxPenalty},
          "DRY's penalty for extending a repeat; 0 is none"),
    field("dry_base", &SamplingOptions::dry_base, rule::Range{1.0, SamplingOptions::kMaxPenalty},
          "The penalty's growth with each token of the repeat"),
    field("dry_allowed_length", &SamplingOptions::dry_allowed_length, rule::Range{1, rule::kUnlimited},
          "Repeats of up to this many tokens are free"),
    field("dry_window", &SamplingOptions::dry_window, rule::Range{SamplingOptions::kWholeText, rule::kUnlimited},
          "Tokens to search for repeats; -1 for all"),
    field("dry_breaker", &SamplingOptions::dry_breakers, rule::Each{rule::Text{1024}, 64},
          "No repeat reaches across this text"),
    field("xtc_probability", &SamplingOptions::xtc_probability, rule::kProbability,
          "How often XTC drops the likeliest tokens"),
    field("xtc_threshold", &SamplingOptions::xtc_threshold, rule::kProbability,
          "Of the tokens that are at least this likely, XTC keeps only the least likely"),
    field(
        "logit_bias", &SamplingOptions::logit_bias,
        rule::Each{rule::Custom<LogitBias>{OptionType::text, "ID=BIAS", "ID=BIAS, such as 1234=-2.5", parse_logit_bias},
                   1 << 20},
        "Added to a token's logit, from -100 to 100; -inf bans the token")};

}  // namespace myna
