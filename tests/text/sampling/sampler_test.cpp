#include "text/sampling/sampler.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <random>
#include <set>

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

// llama.cpp's chain, by sorting: each surviving token's probability.
std::map<int, double> plain_distribution(const std::vector<float>& logits, std::vector<int> kept,
                                         const SamplingOptions& options) {
  const auto softmax = [&](double temperature) {
    std::map<int, double> p;
    double total = 0;
    for (const int token : kept) total += p[token] = std::exp(logits[token] / temperature);
    for (auto& entry : p) entry.second /= total;
    return p;
  };
  const auto sort_by_logit = [&] { std::ranges::sort(kept, {}, [&](int token) { return -logits[token]; }); };
  const auto keep_mass = [&](double mass) {
    auto p = softmax(1);
    std::size_t count = 0;
    while (count < kept.size() && mass > 0) mass -= p[kept[count++]];
    kept.resize(count);
  };
  sort_by_logit();
  if (options.top_k > 0) kept.resize(std::min<std::size_t>(kept.size(), options.top_k));
  if (options.typical_p < 1) {
    auto p = softmax(1);
    double entropy = 0;
    for (const int token : kept) entropy -= p[token] * std::log(p[token]);
    std::ranges::sort(kept, {}, [&](int token) { return std::abs(-std::log(p[token]) - entropy); });
    keep_mass(options.typical_p);
    sort_by_logit();
  }
  if (options.top_p < 1) keep_mass(options.top_p);
  auto p = softmax(1);
  std::erase_if(kept, [&, top = p[kept[0]]](int token) { return p[token] < options.min_p * top; });
  p = softmax(1);
  while (options.xtc_probability == 1 && kept.size() > 1 && p[kept[1]] >= options.xtc_threshold)
    kept.erase(kept.begin());
  return softmax(options.temperature);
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
