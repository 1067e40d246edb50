#pragma once

#include <array>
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

// In their usual order, which is llama.cpp's, and under its names.
enum class SamplingRule : std::uint8_t {
  penalties,
  dry,
  top_n_sigma,
  top_k,
  typical_p,
  top_p,
  min_p,
  xtc,
  temperature,
  adaptive_p,
};
inline constexpr auto kSamplingRuleNames = std::to_array<std::string_view>(
    {"penalties", "dry", "top_n_sigma", "top_k", "typ_p", "top_p", "min_p", "xtc", "temperature", "adaptive_p"});

// Takes llama.cpp's other spellings too, such as "top-k", "temp" and the letter "k".
std::optional<SamplingRule> parse_sampling_rule(std::string_view text);

std::vector<SamplingRule> usual_sampling_rules();  // All but adaptive-p.

// The bias applies first, and then the rules that `samplers` lists. The defaults here leave the model's distribution
// as it is; a loaded model has defaults of its own. A window counts the latest tokens, and kWholeText takes them all.
struct SamplingOptions {
  static constexpr int kWholeText = -1;
  static constexpr double kMaxPenalty = 1000;  // Far above any use, and too small to make a logit overflow.

  std::vector<LogitBias> logit_bias;

  float repetition_penalty = 1;
  float presence_penalty = 0;
  float frequency_penalty = 0;
  int penalty_window = 64;
  bool penalize_prompt = false;

  // DRY: a token that would extend a repeat of n >= allowed_length tokens loses multiplier * base^(n - allowed_length).
  float dry_multiplier = 0;
  float dry_base = 1.75F;
  int dry_allowed_length = 2;
  int dry_window = kWholeText;
  std::vector<std::string> dry_breakers = {"\n", ":", "\"", "*"};

  float top_n_sigma = 0;
  int top_k = 0;
  float typical_p = 1;
  float top_p = 1;
  float min_p = 0;

  // XTC: with this probability, of the tokens whose probability reaches the threshold only the least likely stays.
  float xtc_probability = 0;
  float xtc_threshold = 0.1F;

  float temperature = 1;
  float dynatemp_range = 0;
  float dynatemp_exponent = 1;

  // Adaptive-p favours tokens whose probability keeps a moving average near the target. It draws the token, so it comes
  // last wherever it is listed.
  float adaptive_target = -1;
  float adaptive_decay = 0.9F;

  std::vector<SamplingRule> samplers = usual_sampling_rules();
  int min_keep = 0;

  // Mirostat drops as many tokens as keeps the mean surprise near tau bits.
  int mirostat = 0;
  float mirostat_tau = 5;
  float mirostat_eta = 0.1F;

  bool post_sampling_probs = false;
  std::optional<std::uint64_t> seed;  // A random one if absent.

  // An error names the option that is out of range.
  void validate() const;

  // Whether the rule's own settings would let it change anything.
  bool is_active(SamplingRule rule) const;

  // Validates, and returns options that choose the same tokens, in which a rule is active only if it is listed, and
  // listed only if it is active.
  SamplingOptions in_effect() const;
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
    field("penalize_prompt", &SamplingOptions::penalize_prompt, rule::Switch(),
          "The presence and frequency penalties count the prompt's tokens too"),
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
    field("top_n_sigma", &SamplingOptions::top_n_sigma, rule::Range{-1.0, 1000.0},
          "Keep tokens whose logit is within this many standard deviations of the best; 0 or less keeps all"),
    field("min_keep", &SamplingOptions::min_keep, rule::Range{0, rule::kUnlimited},
          "Top-p, min-p, typical-p and XTC keep at least this many tokens"),
    field("dynatemp_range", &SamplingOptions::dynatemp_range, rule::Range{0.0, 1000.0},
          "The temperature falls by up to this where the model is sure, and rises by as much where it is not"),
    field("dynatemp_exponent", &SamplingOptions::dynatemp_exponent, rule::Range{0.0, 1000.0},
          "That temperature follows this power of the entropy"),
    field("adaptive_target", &SamplingOptions::adaptive_target, rule::Range{-1.0, 1.0},
          "If adaptive_p is among the samplers, favour tokens of about this probability; below 0 is none"),
    field("adaptive_decay", &SamplingOptions::adaptive_decay, rule::Range{0.0, 1.0},
          "How long adaptive-p remembers its choices"),
    field("samplers", &SamplingOptions::samplers,
          rule::Each{rule::Custom<SamplingRule>{OptionType::text, "RULE[,...]", "a rule such as top_k or temperature",
                                                parse_sampling_rule},
                     kSamplingRuleNames.size(), /*splits_at_commas=*/true},
          "The rules to apply, in order; by default penalties,dry,top_n_sigma,top_k,typ_p,top_p,min_p,xtc,temperature"),
    field("mirostat", &SamplingOptions::mirostat, rule::Range{0, 2},
          "Use this version of Mirostat in place of every rule but the bias and the temperature; 0 is none"),
    field("mirostat_tau", &SamplingOptions::mirostat_tau, rule::Range{0.0, 100.0},
          "The surprise that Mirostat aims at, in bits"),
    field("mirostat_eta", &SamplingOptions::mirostat_eta, rule::Range{0.0, 100.0}, "Mirostat's learning rate"),
    field("post_sampling_probs", &SamplingOptions::post_sampling_probs, rule::Switch(),
          "Report the probabilities that the rules leave, and not the model's own"),
    field(
        "logit_bias", &SamplingOptions::logit_bias,
        rule::Each{rule::Custom<LogitBias>{OptionType::text, "ID=BIAS", "ID=BIAS, such as 1234=-2.5", parse_logit_bias},
                   1 << 20},
        "Added to a token's logit, from -100 to 100; -inf bans the token")};

}  // namespace myna
