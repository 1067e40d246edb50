#include "text/sampling/sampler.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <numeric>
#include <random>
#include <set>
#include <utility>

#include "support/files.h"
#include "text/grammar/token_mask.h"
#include "text/sampling/penalties.h"

namespace myna::test {
namespace {

std::vector<std::string> letters(int count) {
  std::vector<std::string> pieces(count, "x");
  pieces[0] = "a\n";
  return pieces;
}

std::vector<float> random_logits(std::mt19937& random, int count) {
  std::vector<float> logits(count);
  for (float& logit : logits) logit = std::normal_distribution<float>(0, 3)(random);
  return logits;
}

// llama.cpp's rules, by sorting. It follows one short text.
class PlainRules {
 public:
  explicit PlainRules(SamplingOptions options) : options_(std::move(options)) {}

  // Each surviving token's probability.
  std::map<int, double> distribution(const std::vector<float>& logits, const std::vector<int>& allowed) {
    logits_.assign(logits.begin(), logits.end());
    kept_ = allowed;
    if (options_.mirostat != 0) {
      for (double& logit : logits_) logit /= options_.temperature;
      sort_by_logit();
      kept_.resize(std::clamp<double>(mirostat_count(), 1, kept_.size()));
      return learned_from_ = softmax();
    }
    for (const SamplingRule rule : options_.samplers) {
      sort_by_logit();
      apply(rule);
    }
    learned_from_ = softmax();
    if (options_.adaptive_target < 0 || std::ranges::count(options_.samplers, SamplingRule::adaptive_p) == 0)
      return learned_from_;
    const double wanted = std::clamp(2 * options_.adaptive_target - weighted_sum_ / total_weight_, 0.0, 1.0);
    for (const auto& [token, p] : learned_from_) {
      const double distance = std::abs(p - wanted) / 0.3;
      logits_[token] = 5 - 10 * distance * distance / (1 + distance);
    }
    return softmax();
  }

  void accept(int token) {
    seen_.insert(token);
    mu_ -= options_.mirostat_eta * (-std::log2(learned_from_.at(token)) - options_.mirostat_tau);
    weighted_sum_ = learned_from_.at(token) + options_.adaptive_decay * weighted_sum_;
    total_weight_ = 1 + options_.adaptive_decay * total_weight_;
  }

 private:
  void apply(SamplingRule rule) {
    auto p = softmax();
    const auto leading = [&](auto is_kept) { return std::ranges::count_if(kept_, is_kept); };
    switch (rule) {
      case SamplingRule::penalties:
        for (const int token : seen_)
          logits_[token] *= logits_[token] > 0 ? 1 / options_.repetition_penalty : options_.repetition_penalty;
        break;
      case SamplingRule::top_n_sigma:
        if (options_.top_n_sigma <= 0) break;
        kept_.resize(leading([&, floor = logits_[kept_[0]] - options_.top_n_sigma * deviation()](int token) {
          return logits_[token] >= floor;
        }));
        break;
      case SamplingRule::top_k:
        if (options_.top_k > 0) kept_.resize(std::min<std::size_t>(kept_.size(), options_.top_k));
        break;
      case SamplingRule::typical_p:
        std::ranges::sort(kept_, {}, [&, mean = entropy()](int token) { return std::abs(-std::log(p[token]) - mean); });
        keep_mass(options_.typical_p);
        break;
      case SamplingRule::top_p: keep_mass(options_.top_p); break;
      case SamplingRule::min_p:
        keep(leading([&](int token) { return p[token] >= options_.min_p * p[kept_[0]]; }));
        break;
      case SamplingRule::xtc: {
        const auto dropped = leading([&](int token) { return p[token] >= options_.xtc_threshold; }) - 1;
        if (options_.xtc_probability == 1 && dropped > 0 && std::ssize(kept_) - dropped >= options_.min_keep)
          kept_.erase(kept_.begin(), kept_.begin() + dropped);
        break;
      }
      case SamplingRule::temperature: divide_by(temperature()); break;
      default: break;
    }
  }

  double temperature() const {
    if (options_.dynatemp_range == 0 || kept_.size() == 1) return options_.temperature;
    const double low = std::max(0.F, options_.temperature - options_.dynatemp_range);
    const double high = options_.temperature + options_.dynatemp_range;
    return low + (high - low) * std::pow(entropy() / std::log(kept_.size()), options_.dynatemp_exponent);
  }

  double mirostat_count() const {
    auto p = softmax();
    if (options_.mirostat == 2)
      return std::ranges::count_if(kept_, [&](int token) { return -std::log2(p[token]) <= mu_; });
    double products = 0, squares = 0;
    for (int i = 0; i < 99 && i + 1 < std::ssize(kept_); ++i) {
      const double t = std::log((i + 2.0) / (i + 1));
      products += t * std::log(p[kept_[i]] / p[kept_[i + 1]]);
      squares += t * t;
    }
    const double s = products / squares;
    return std::pow((s - 1) * std::exp2(mu_) / (1 - std::pow(logits_.size(), 1 - s)), 1 / s);
  }

  std::map<int, double> softmax() const {
    std::map<int, double> p;
    double total = 0;
    for (const int token : kept_) total += p[token] = std::exp(logits_[token]);
    for (auto& entry : p) entry.second /= total;
    return p;
  }

  double entropy() const {
    double sum = 0;
    for (const auto& [token, p] : softmax()) sum -= p * std::log(p);
    return sum;
  }

  double deviation() const {
    double mean = 0, variance = 0;
    for (const int token : kept_) mean += logits_[token] / kept_.size();
    for (const int token : kept_) variance += std::pow(logits_[token] - mean, 2) / kept_.size();
    return std::sqrt(variance);
  }

  void keep_mass(double mass) {
    if (mass == 1) return;
    auto p = softmax();
    std::size_t count = 0;
    while (count < kept_.size() && mass > 0) mass -= p[kept_[count++]];
    keep(count);
  }

  void keep(std::size_t count) {
    kept_.resize(std::min(kept_.size(), std::max<std::size_t>(count, options_.min_keep)));
  }
  void sort_by_logit() {
    std::ranges::sort(kept_, {}, [&](int token) { return -logits_[token]; });
  }
  void divide_by(double temperature) {
    for (double& logit : logits_) logit /= temperature;
  }

  SamplingOptions options_;
  std::vector<double> logits_;
  std::vector<int> kept_;
  std::set<int> seen_;
  std::map<int, double> learned_from_;
  double mu_ = 2 * options_.mirostat_tau;
  double total_weight_ = 1 / (1.0 - options_.adaptive_decay), weighted_sum_ = options_.adaptive_target * total_weight_;
};

std::map<int, double> plain_distribution(const std::vector<float>& logits, const std::vector<int>& allowed,
                                         const SamplingOptions& options) {
  return PlainRules(options).distribution(logits, allowed);
}

SamplingOptions any_rules_in_any_order(std::mt19937& random) {
  const auto sometimes = [&random](float value, float otherwise) { return random() % 3 == 0 ? value : otherwise; };
  SamplingOptions options{.repetition_penalty = sometimes(1.4F, 1),
                          .top_n_sigma = sometimes(1.5F, 0),
                          .top_k = static_cast<int>(sometimes(30, 0)),
                          .typical_p = sometimes(0.8F, 1),
                          .top_p = sometimes(0.9F, 1),
                          .min_p = sometimes(0.05F, 0),
                          .xtc_probability = sometimes(1, 0),
                          .temperature = sometimes(0.7F, 1.6F),
                          .dynatemp_range = sometimes(0.5F, 0),
                          .dynatemp_exponent = sometimes(2, 1),
                          .adaptive_target = sometimes(0.3F, -1),
                          .min_keep = static_cast<int>(sometimes(9, 0)),
                          .mirostat = random() % 4 == 0 ? 1 + static_cast<int>(random() % 2) : 0,
                          .mirostat_tau = sometimes(2, 4),
                          .mirostat_eta = sometimes(0.5F, 0.1F),
                          .seed = random()};
  options.samplers.push_back(SamplingRule::adaptive_p);
  if (random() % 3 != 0) std::ranges::shuffle(options.samplers, random);
  if (random() % 3 == 0) options.samplers.erase(options.samplers.begin() + random() % options.samplers.size());
  return options;
}

TEST(Sampler, LeavesThePlainRulesProbabilitiesInAnyOrder) {
  constexpr int kTokens = 150;
  std::mt19937 random(4);
  const auto pieces = letters(kTokens);
  for (int trial = 0; trial < 150; ++trial) {
    SamplingOptions options = any_rules_in_any_order(random);
    Sampler unreported(options, pieces);  // It takes the quick way where it can.
    options.post_sampling_probs = true;
    Sampler sampler(options, pieces);
    PlainRules plain(options);
    for (int position = 0; position < 6; ++position) {
      const std::vector<float> logits = random_logits(random, kTokens);
      std::vector<std::uint32_t> mask(trial % 2 ? 4 : 0);
      std::ranges::generate(mask, std::ref(random));
      std::vector<int> allowed;
      for (int token = 0; token < kTokens; ++token) {
        if (mask.empty() || mask_has(mask, token)) allowed.push_back(token);
      }
      const std::map<int, double> expected = plain.distribution(logits, allowed);

      sampler.sample(random_logits(random, kTokens));  // A draft that is thrown away teaches nothing.
      const int token = sampler.sample(logits, mask);
      const auto [chosen, top] = sampler.log_probabilities(logits, token, kTokens);
      ASSERT_EQ(top.size(), expected.size()) << trial;
      for (const auto [id, log_probability] : top)
        ASSERT_NEAR(log_probability, std::log(expected.at(id)), 2e-3) << trial;
      ASSERT_NEAR(chosen, std::log(expected.at(token)), 2e-3) << trial;
      ASSERT_EQ(unreported.sample(logits, mask), token) << trial;
      sampler.accept(token);
      unreported.accept(token);
      plain.accept(token);
    }
  }
}

TEST(Sampler, MirostatHoldsTheSurpriseNearItsTarget) {
  const auto pieces = letters(2000);
  std::vector<float> zipf(pieces.size());
  for (int rank = 0; rank < std::ssize(zipf); ++rank) zipf[rank] = -1.1F * std::log(rank + 1.F);
  for (const int version : {1, 2}) {
    Sampler sampler({.mirostat = version, .mirostat_tau = 3, .post_sampling_probs = true, .seed = 1}, pieces);
    double bits = 0;
    for (int draw = 0; draw < 1000; ++draw) {
      const int token = sampler.sample(zipf);
      bits -= sampler.log_probabilities(zipf, token, 0).chosen / std::log(2) / 1000;
      sampler.accept(token);
    }
    EXPECT_NEAR(bits, 3, 0.1) << version;
  }
}

TEST(Sampler, AnyRulesBearOneTokenAndNoTemperature) {
  std::mt19937 random(5);
  const auto pieces = letters(3);
  for (int trial = 0; trial < 200; ++trial) {
    SamplingOptions options = any_rules_in_any_order(random);
    options.temperature = trial % 2 ? 0 : 1e-42F;
    Sampler sampler(options, pieces);
    for (int position = 0; position < 3; ++position) {
      ASSERT_EQ(sampler.sample(std::vector{1.F, 3.F, 2.F}, std::vector{4U}), 2);
      sampler.accept(2);
    }
  }
}

TEST(SamplingRules, ReadLlamaCppsSpellings) {
  SamplingOptions options;
  bind_options(options, kSamplingFields).at("samplers").set("Top-K, temp,nucleus,y,minp");
  using enum SamplingRule;
  EXPECT_EQ(options.samplers, (std::vector{top_k, temperature, top_p, typical_p, min_p}));
  EXPECT_ERROR(bind_options(options, kSamplingFields).at("samplers").set("infill"), "infill");
  EXPECT_ERROR(SamplingOptions{.samplers = std::vector(2, xtc)}.validate(), "xtc again");
}

TEST(Penalties, CountThePromptIfAsked) {
  const auto pieces = letters(2);
  const SamplingOptions options{.presence_penalty = 1, .frequency_penalty = 2, .penalize_prompt = true};
  Penalties penalties(options, pieces);
  penalties.accept(1, TokenSource::prompt);
  std::vector<float> logits(2);
  penalties.apply(logits);
  EXPECT_EQ(logits, (std::vector{0.F, -3.F}));
}

TEST(Sampler, DrawsFromTheDistributionOfThePlainRules) {
  constexpr int kTokens = 333, kDraws = 1500;
  std::mt19937 random(1);
  const auto pieces = letters(kTokens);
  for (unsigned rules = 0; rules < 64; ++rules) {
    const SamplingOptions options{.top_k = rules & 1 ? 3 + static_cast<int>(random() % 9) : 0,
                                  .typical_p = rules & 2 ? 0.7F : 1,
                                  .top_p = rules & 4 ? 0.8F : 1,
                                  .min_p = rules & 8 ? 0.05F : 0,
                                  .xtc_probability = rules & 16 ? 1.F : 0,
                                  .temperature = random() % 2 ? 0.6F : 1.7F,
                                  .seed = rules};
    const std::vector<float> logits = random_logits(random, kTokens);
    std::vector<std::uint32_t> mask(rules & 32 ? 7 : 0);
    for (std::uint32_t& word : mask) word = random();
    std::vector<int> allowed;
    for (int token = 0; token < kTokens; ++token) {
      if (mask.empty() || mask_has(mask, token)) allowed.push_back(token);
    }
    const std::map<int, double> expected = plain_distribution(logits, allowed, options);

    Sampler sampler(options, pieces);
    std::map<int, int> counts;
    for (int draw = 0; draw < kDraws; ++draw) {
      const int token = sampler.sample(logits, mask);
      ASSERT_TRUE(expected.contains(token)) << rules;
      ++counts[token];
      sampler.accept(token);
    }
    for (const auto& [token, p] : expected) {
      EXPECT_NEAR(counts[token], p * kDraws, 4.5 * std::sqrt(p * (1 - p) * kDraws) + 3) << rules;
    }
  }
}

// So many tokens are about as likely that the rules find their last one through a histogram.
TEST(Sampler, KeepsExactlyThePlainRulesTokensOfAFlatRow) {
  constexpr int kTokens = 1000, kDraws = 4000;
  std::mt19937 random(2);
  const auto pieces = letters(kTokens);
  std::vector<int> all(kTokens);
  std::iota(all.begin(), all.end(), 0);
  for (const SamplingOptions& options :
       {SamplingOptions{.top_k = 0, .top_p = 0.3F, .min_p = 0, .temperature = 2, .seed = 1},
        SamplingOptions{.top_k = 0, .typical_p = 0.15F, .top_p = 1, .min_p = 0, .temperature = 2, .seed = 2},
        SamplingOptions{.top_k = 200, .top_p = 1, .min_p = 0, .temperature = 2, .seed = 3}}) {
    std::vector<float> logits = random_logits(random, kTokens);
    for (float& logit : logits) logit /= 8;
    std::set<int> expected, drawn;
    for (const auto& entry : plain_distribution(logits, all, options)) expected.insert(entry.first);
    Sampler sampler(options, pieces);
    for (int draw = 0; draw < kDraws; ++draw) {
      const int token = sampler.sample(logits);
      drawn.insert(token);
      sampler.accept(token);
    }
    EXPECT_EQ(drawn, expected);
  }
}

// Of the repeats that `token` would extend. Token 0 is a breaker.
int longest_repeat(std::span<const int> text, int token) {
  int longest = 0;
  for (int at = 0; at < std::ssize(text) && token != 0; ++at) {
    int length = 0;
    while (length < at && text[at - length - 1] == text.rbegin()[length] && text.rbegin()[length] != 0) ++length;
    if (text[at] == token) longest = std::max(longest, length);
  }
  return longest;
}

float plain_penalties(float logit, std::ptrdiff_t seen, std::ptrdiff_t generated, int repeat) {
  if (seen > 0) logit = logit > 0 ? logit / 1.3F : logit * 1.3F;
  if (generated > 0) logit -= 0.4F + 0.2F * generated;
  if (repeat >= 2) logit -= 0.8F * std::pow(1.75F, repeat - 2);
  return logit;
}

TEST(Penalties, MatchTheirPlainDefinitions) {
  constexpr int kTokens = 4, kPrompt = 10;
  std::mt19937 random(2);
  const auto pieces = letters(kTokens);
  for (int trial = 0; trial < 60; ++trial) {
    const int window = trial % 2 ? 12 : SamplingOptions::kWholeText;
    const SamplingOptions options{.logit_bias = {{2, 1.5F}},
                                  .repetition_penalty = 1.3F,
                                  .presence_penalty = 0.4F,
                                  .frequency_penalty = 0.2F,
                                  .penalty_window = window,
                                  .dry_multiplier = 0.8F,
                                  .dry_window = window};
    Penalties penalties(options, pieces);
    std::vector<int> text;
    for (int size = 1; size < 50; ++size) {
      text.push_back(random() % 12 == 0 ? 0 : 1 + static_cast<int>(random() % (2 + trial % 3 / 2)));
      penalties.accept(text.back(), size <= kPrompt ? TokenSource::prompt : TokenSource::generated);
      std::vector<float> logits = random_logits(random, kTokens), expected = logits;
      penalties.apply(logits);

      expected[2] += 1.5F;
      const int first = window < 0 ? 0 : std::max(size - window, 0);
      for (int token = 0; token < kTokens; ++token) {
        const auto seen = std::count(text.begin() + first, text.end(), token);
        const auto generated = std::count(text.begin() + std::clamp(kPrompt, first, size), text.end(), token);
        const int longest = longest_repeat(std::span(text).subspan(first), token);
        const float logit = plain_penalties(expected[token], seen, generated, longest);
        ASSERT_NEAR(logits[token], logit, 1e-4 * (1 + std::abs(logit)));
      }
    }
  }
}

TEST(Sampler, DependsOnlyOnTheSeedAndTheAcceptedTokens) {
  const auto pieces = letters(100);
  const auto run = [&](std::uint64_t seed, bool with_discarded_draws) {
    std::mt19937 random(3);
    Sampler sampler({.top_p = 0.95F, .xtc_probability = 0.5F, .seed = seed}, pieces);
    std::vector<int> tokens;
    while (tokens.size() < 50) {
      if (with_discarded_draws) sampler.sample(std::vector<float>(100));
      tokens.push_back(sampler.sample(random_logits(random, 100)));
      sampler.accept(tokens.back());
    }
    return tokens;
  };
  EXPECT_EQ(run(7, false), run(7, true));
  EXPECT_NE(run(7, false), run(8, false));
}

TEST(Sampler, GivesTheModelsOwnLogProbabilities) {
  const auto pieces = letters(3);
  Sampler sampler({.logit_bias = {{0, 50}}, .temperature = 0.1F}, pieces);
  const std::vector logits{std::log(0.1F) + 9, std::log(0.6F) + 9, std::log(0.3F) + 9};
  ASSERT_EQ(sampler.sample(logits), 0);
  const auto [chosen, top] = sampler.log_probabilities(logits, 0, 2);
  EXPECT_NEAR(chosen, std::log(0.1), 1e-5);
  ASSERT_EQ(top.size(), 2);
  EXPECT_EQ(top[0].token, 1);
  EXPECT_NEAR(top[1].log_probability, std::log(0.3), 1e-5);
}

TEST(Sampler, TakesTheFirstOfTheBestWhenCold) {
  const auto pieces = letters(3);
  EXPECT_EQ(Sampler({.temperature = 0}, pieces).sample(std::vector{1.F, 2.F, 2.F}), 1);
  EXPECT_EQ(Sampler({.temperature = 1e-42F}, pieces).sample(std::vector{1.F, 3.F, 2.F}), 1);
}

TEST(Sampler, RefusesBadRowsAndOptions) {
  const auto pieces = letters(3);
  Sampler sampler({}, pieces);
  EXPECT_ERROR(sampler.sample(std::vector{1.F, NAN, 2.F}), "NaN");
  EXPECT_ERROR(sampler.sample(std::vector{1.F, NAN, 2.F}, std::vector{1U}), "NaN");
  EXPECT_ERROR(sampler.sample(std::vector{1.F, INFINITY}), "infinite");
  EXPECT_ERROR(sampler.sample(std::vector{1.F, 2.F}, std::vector{4U}), "no token is left");
  EXPECT_ERROR(sampler.sample({}), "no token is left");
  EXPECT_ERROR(Sampler({.top_p = 2}, pieces), "top_p: expected a number from 0 to 1, found 2");
  EXPECT_ERROR(Sampler({.temperature = NAN}, pieces), "temperature");
  EXPECT_ERROR(Sampler({.logit_bias = {{3, 1}}}, pieces), "token 3");
}

}  // namespace
}  // namespace myna::test
