#include "llm/generation/device_logits.h"

#include <algorithm>
#include <cmath>
#include <random>

#include "support/files.h"
#include "support/numbers.h"
#include "support/test_ops.h"
#include "text/sampling/sampler.h"

namespace myna::test {
namespace {

constexpr int kTokens = 300;

class Shortlists : public testing::Test {
 protected:
  bool sometimes(int one_in) { return random_int(random, 1, one_in) == 1; }
  float any_of(std::initializer_list<float> values) { return values.begin()[random() % values.size()]; }

  // Some rows are flat and some peaked. Whole numbers make ties, also at the end of a list.
  std::vector<float> random_row() {
    std::vector<float> row(kTokens);
    std::normal_distribution<float> normal(any_of({-9, 0, 20}), any_of({0.5F, 2, 4, 8}));
    const bool is_whole = sometimes(3);
    for (float& logit : row) logit = is_whole ? std::round(normal(random)) : normal(random);
    return row;
  }

  SamplingOptions random_options() {
    SamplingOptions options{.top_k = static_cast<int>(any_of({0, 0, 0, 0, 1, 5, 40, 64, 100})),
                            .typical_p = sometimes(8) ? 0.7F : 1,
                            .top_p = any_of({1, 1, 1, 0, 0.5F, 0.95F}),
                            .min_p = any_of({0, 0, 0, 0.001F, 0.1F, 1}),
                            .xtc_probability = sometimes(6) ? 0.5F : 0,
                            .temperature = any_of({0, 0.3F, 1, 5}),
                            .seed = random()};
    if (sometimes(30)) options.top_n_sigma = 1;
    if (sometimes(30)) options.min_keep = 70;
    if (sometimes(30)) options.dynatemp_range = 0.5F;
    if (sometimes(30)) options.mirostat = random_int(random, 1, 2);
    if (sometimes(10)) std::ranges::shuffle(options.samplers, random);
    if (sometimes(10)) options.samplers.resize(5);
    if (sometimes(2)) return options;
    for (int i = random_int(random, 0, 3); i > 0; --i)
      options.logit_bias.push_back({random_int(random, 0, kTokens - 1), any_of({-INFINITY, -2, 1, 6, 40})});
    options.repetition_penalty = any_of({1, 1, 0.7F, 1.5F});
    options.presence_penalty = any_of({0, 0, -1, 3});
    options.frequency_penalty = any_of({0, 0, -0.5F, 1});
    options.dry_multiplier = any_of({0, 0, 2});
    options.dry_allowed_length = 1;
    return options;
  }

  const Shortlist& shortlist_of(const std::vector<float>& row, const ShortlistRequest& request) {
    const ScratchScope scratch(*ops);
    logits.load(ops->upload(row, static_cast<int>(row.size())), {&request, 1});
    return logits.shortlist(0);
  }

  std::optional<int> sample_listed(const SamplingOptions& options, const std::vector<float>& row) {
    Sampler sampler(options, pieces);
    sampler.accept(0);
    return sampler.sample_listed(shortlist_of(row, sampler.request(0, false)), {});
  }

  std::mt19937 random{1};
  std::vector<std::string> pieces = std::vector<std::string>(kTokens, "x");
  std::unique_ptr<Ops> ops = make_test_ops();
  DeviceLogits logits{*ops};
};

TEST_F(Shortlists, GiveTheTokenOfTheWholeRowOrNone) {
  const int cases = testing_gpu() ? 300 : 20000;
  int decided = 0;
  for (int i = 0; i < cases; ++i) {
    const std::vector<float> row = random_row();
    std::vector<std::uint32_t> mask(sometimes(4) ? kTokens / 32 : 0);
    std::ranges::generate(mask, std::ref(random));
    Sampler sampler(random_options(), pieces);

    // It asks ahead, as it does for the rows of a draft. The tokens in between are mostly likely ones.
    const int ahead = random_int(random, 0, 12);
    ShortlistRequest request = sampler.request(ahead, !mask.empty());
    request.length = std::max(request.length, 3);
    for (int j = 0; j < ahead; ++j)
      sampler.accept(sometimes(3) ? random_int(random, 0, kTokens - 1) : sampler.sample(row));

    const Shortlist& shortlist = shortlist_of(row, request);
    const std::optional<int> token = sampler.sample_listed(shortlist, mask);
    if (!token) continue;
    ++decided;
    ASSERT_EQ(*token, sampler.sample(row, mask)) << "case " << i;

    const auto listed = sampler.listed_log_probabilities(shortlist, *token, 3);
    const std::vector top(listed.top.begin(), listed.top.end());
    const auto whole = sampler.log_probabilities(row, *token, 3);
    ASSERT_NEAR(listed.chosen, whole.chosen, 2e-5);
    for (int place = 0; place < 3; ++place) {
      ASSERT_EQ(top[place].token, whole.top[place].token);
      ASSERT_NEAR(top[place].log_probability, whole.top[place].log_probability, 2e-5);
    }
  }
  EXPECT_GT(decided, cases / 3);
}

TEST_F(Shortlists, DecideTheUsualSettings) {
  std::vector<float> row(kTokens);
  for (int token = 0; token < kTokens; ++token) row[token] = -0.5F * static_cast<float>(token * 7 % kTokens);
  for (SamplingOptions options : std::initializer_list<SamplingOptions>{
           {.temperature = 0},
           {.temperature = 0.7F},
           {.top_p = 0.9F},
           {.min_p = 0.05F},
           {.top_k = 64, .top_p = 0.95F},
           {.presence_penalty = 1.5F, .top_k = 20, .top_p = 0.8F},
           {.logit_bias = {{1, -100}, {2, 3}}, .repetition_penalty = 1.1F, .top_k = 40, .min_p = 0.05F}}) {
    options.seed = 1;
    EXPECT_NE(sample_listed(options, row), std::nullopt);
  }
}

// Whether the last token belongs to the nucleus, or which side of a border a draw falls on, then depends on rounding.
TEST_F(Shortlists, LeaveCloseCallsToTheWholeRow) {
  const std::vector<float> even(10);
  EXPECT_EQ(sample_listed({.top_p = 0.5F}, even), std::nullopt);
  EXPECT_NE(sample_listed({.top_p = 0.55F}, even), std::nullopt);

  const ShortlistRequest request = Sampler({.seed = 1}, pieces).request(1, false);
  const float share = (request.low + request.high) / 2;
  EXPECT_EQ(sample_listed({.seed = 1}, {std::log(share), std::log(1 - share)}), std::nullopt);
}

TEST_F(Shortlists, LeaveADamagedRowToBeRefused) {
  for (const float damage : {NAN, INFINITY}) EXPECT_EQ(sample_listed({.temperature = 0}, {2, damage, 1}), std::nullopt);
  EXPECT_EQ(sample_listed({.temperature = 0}, {1, -INFINITY, 2}), 2);
}

}  // namespace
}  // namespace myna::test
