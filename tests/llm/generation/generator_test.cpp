#include "llm/generation/generator.h"

#include "tiny_generator.h"

namespace myna::test {
namespace {

class Scheduling : public TinyGenerator {};

TEST_P(Scheduling, ATextIsTheSameInAnyCompany) {
  Generator generator(*ops, model, {.streams = 4});
  const Tokens shared = random_tokens(70);
  std::vector<std::pair<Tokens, std::shared_ptr<Generation>>> texts;
  for (int i = 0; i < 9; ++i) {
    const Tokens prompt = random_tokens(i == 4 ? 700 : random_int(random, 1, 50), i % 3 == 0 ? Tokens() : shared);
    texts.emplace_back(prompt, generator.start(prompt, i % 2 == 0 ? greedy : sampled));
    const auto cancelled = generator.start(prompt, greedy);
    for (int steps = random_int(random, 0, 20); steps > 0; --steps) generator.step();
  }
  while (generator.step()) continue;
  for (std::size_t i = 0; i < texts.size(); ++i) {
    EXPECT_EQ(ids_of(*texts[i].second), plainly(texts[i].first, i % 2 == 0 ? greedy : sampled)) << i;
  }
  EXPECT_GE(texts.back().second->usage().cached_tokens, 70);
}

TEST_P(Scheduling, TheNextTurnGoesOnFromTheLast) {
  Generator generator(*ops, model);
  Tokens prompt = random_tokens(100);
  const Tokens reply = ids_of(*run(generator, prompt, greedy));

  const Tokens rewritten = random_tokens(20, {prompt.begin(), prompt.end() - 4});
  prompt.insert(prompt.end(), reply.begin(), reply.end());
  for (const auto& [next, least_cached] : {std::pair{random_tokens(9, prompt), 140}, {rewritten, 90}}) {
    const auto generation = run(generator, next, greedy);
    EXPECT_GE(generation->usage().cached_tokens, least_cached);
    EXPECT_EQ(ids_of(*generation), plainly(next, greedy));
  }
}

TEST_P(Scheduling, OwnersShareNoPrefix) {
  Generator generator(*ops, model);
  const Tokens prompt = random_tokens(100);
  GenerationOptions other = greedy;
  other.owner = 1;
  const auto first = generator.start(prompt, greedy);
  const auto beside = generator.start(prompt, other);
  while (generator.step()) continue;
  EXPECT_EQ(beside->usage().cached_tokens, 0);
  EXPECT_GT(run(generator, prompt, other)->usage().cached_tokens, 90);
  other.owner = 2;
  EXPECT_EQ(run(generator, prompt, other)->usage().cached_tokens, 0);
}

TEST_P(Scheduling, RightAndWrongGuessesChangeNothing) {
  GenerationOptions looping = sampled;  // Few tokens, so that runs of them recur.
  for (const int token : {5, 6}) looping.sampling.logit_bias.push_back({token, 100});
  looping.max_tokens = 200;
  for (const CacheType type : {CacheType::f16, CacheType::int8, CacheType::k12v8}) {
    Generator plain(*ops, whole, {.cache_type = type, .ngram_drafts = false});
    Generator guessing(*ops, model, {.cache_type = type, .times_drafts = false});
    const Tokens prompt = random_tokens(30);
    const auto generation = run(guessing, prompt, looping);
    EXPECT_EQ(ids_of(*generation), ids_of(*run(plain, prompt, looping)));
    EXPECT_GT(generation->usage().accepted_tokens, 10);
    EXPECT_GT(generation->usage().drafted_tokens, generation->usage().accepted_tokens + 10);
  }
}

TEST_P(Scheduling, TextsTakeTurnsWhenPagesRunOut) {
  Generator generator(*ops, model, {.context = 128, .streams = 4, .cache_tokens = 160});
  std::vector<std::pair<Tokens, std::shared_ptr<Generation>>> texts;
  for (int i = 0; i < 5; ++i) {
    const Tokens prompt = random_tokens(30);
    texts.emplace_back(prompt, generator.start(prompt, sampled));
  }
  while (generator.step()) continue;
  for (const auto& [prompt, generation] : texts) EXPECT_EQ(ids_of(*generation), plainly(prompt, sampled));
}

TEST_P(Scheduling, AShortPromptOvertakesALongOne) {
  Generator generator(*ops, model);
  const auto heavy = generator.start(random_tokens(1900), greedy);
  generator.step();
  const auto light = generator.start(random_tokens(20), greedy);
  generator.step();
  EXPECT_EQ(light->usage().generated_tokens, 1);
  while (generator.step_without_long_prompts()) continue;
  EXPECT_TRUE(light->done());
  EXPECT_EQ(heavy->usage().generated_tokens, 0);
}

TEST_P(Scheduling, ARequestWithManyTextsGivesAStreamToANewcomer) {
  Generator generator(*ops, model, {.streams = 2});
  const Tokens prompt = random_tokens(40);
  GenerationOptions choice = sampled;
  choice.request = &choice;
  const std::array choices{generator.start(prompt, choice), generator.start(prompt, choice)};
  for (int step = 0; step < 3; ++step) generator.step();
  const auto newcomer = generator.start(random_tokens(20), greedy);
  generator.step();
  EXPECT_EQ(newcomer->usage().generated_tokens, 1);
  while (generator.step()) continue;
  for (const auto& text : choices) EXPECT_EQ(ids_of(*text), plainly(prompt, sampled));
}

TEST_P(Scheduling, ATextMayDoWithoutTheCache) {
  Generator generator(*ops, model);
  const Tokens prompt = random_tokens(100);
  const Tokens reply = ids_of(*run(generator, prompt, greedy));
  greedy.reuse_prefix = false;
  const auto again = run(generator, prompt, greedy);
  EXPECT_EQ(again->usage().cached_tokens, 0);
  EXPECT_EQ(ids_of(*again), reply);
}

TEST_P(Scheduling, TheContextIsALimit) {
  Generator generator(*ops, model, {.context = 32, .streams = 1});
  EXPECT_ERROR(generator.start(random_tokens(40), greedy), "40 tokens, but the maximum context length is 32");
  EXPECT_ERROR(generator.start({-1}, greedy), "the token -1");
  for (int round = 0; round < 3; ++round) {
    const auto generation = run(generator, random_tokens(21), greedy);
    EXPECT_EQ(generation->finish_reason(), FinishReason::context_full);
    EXPECT_EQ(generation->usage().generated_tokens, 11);
  }
}

// The last two have no attention, and so no pages.
INSTANTIATE_TEST_SUITE_P(Stacks, Scheduling,
                         testing::Combine(testing::Values("qwen3", "qwen35", "mamba2", "rwkv7"), testing::Values(1, 3)),
                         name_and_ranks);

TEST(Streams, AreMaskedAndSampledAlikeOnAnyNumberOfThreads) {
  const auto texts_on = [](int threads) {
    const auto ops = make_cpu_ops({.threads = threads});
    const LanguageModel model = load_language_model(*ops, pulled_model(kTrained));
    Generator generator(*ops, model, {.context = 64, .streams = 12});
    std::vector<std::shared_ptr<Generation>> generations;
    for (unsigned seed = 0; seed < 12; ++seed) {
      GenerationOptions options{.sampling = {.seed = seed}, .max_tokens = 8, .top_log_probabilities = 2};
      if (seed % 2 == 0) options.constraint.grammar = R"(root ::= (" " [0-9]{1,3} ",")+)";
      generations.push_back(generator.start(model.tokenizer.encode("Some numbers: 1, 2, 1, 2,"), options));
    }
    while (generator.step()) continue;
    std::vector<std::string> texts;
    for (const auto& generation : generations) {
      const GenerationOutput output = generation->take_output();
      texts.push_back(fmt::format("{}|{}", output.text, output.tokens.back().log_probability));
    }
    return texts;
  };
  const std::vector<std::string> expected = texts_on(1);
  EXPECT_THAT(expected.front(), testing::MatchesRegex("[ 0-9,]+\\|.*"));
  EXPECT_NE(expected[1], expected[3]);
  EXPECT_EQ(texts_on(7), expected);
}

TEST(DraftModel, GuessesAreAcceptedAndChangeNothing) {
  const auto ops = make_cpu_ops();
  const LanguageModel model = load_language_model(*ops, pulled_model(kTrained));
  const Tokens prompt = model.tokenizer.encode("The days of the week are Monday, Tuesday,");
  const GenerationOptions options{.sampling = {.temperature = 0}, .max_tokens = 24, .stop = {"urday, Sun"}};
  Generator plain(*ops, model, {.ngram_drafts = false});
  Generator guessing(*ops, model, {.ngram_drafts = false, .draft_model = &model, .times_drafts = false});
  const auto generation = run(guessing, prompt, options);
  EXPECT_THAT(generation->take_output().text, testing::AllOf(testing::StartsWith(" Wednesday, Thursday"),
                                                             run(plain, prompt, options)->take_output().text));
  EXPECT_GT(generation->usage().accepted_tokens, 3);
}

}  // namespace
}  // namespace myna::test
