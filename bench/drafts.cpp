// Usage: drafts MODEL TOKENS [DRAFT_MODEL]
//
// Times speculation against none, on texts that are drawn evenly from one, two and four tokens, so that a guess is
// right always, half of the time and a quarter of it. So random weights serve. The two take turns on one thread, and
// are timed by the processor's clock, so that other programs disturb both alike.

#include <fmt/format.h>

#include <ctime>
#include <optional>

#include "core/error.h"
#include "llm/generation/generator.h"
#include "ops/cpu/cpu_ops.h"

namespace myna {
namespace {

struct TimedText {
  TimedText(Ops& ops, const LanguageModel& model, const GeneratorOptions& options, const GenerationOptions& text)
      : generator(ops, model, options), generation(generator.start({100, 101, 102, 103}, text)) {
    generator.step();
  }

  int tokens() const { return generation->usage().generated_tokens; }
  void step() {
    const std::clock_t start = std::clock();
    generator.step();
    seconds += static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
  }

  Generator generator;
  std::shared_ptr<Generation> generation;
  double seconds = 0;
};

void compare(Ops& ops, const LanguageModel& model, const LanguageModel* draft, int tokens, int choices) {
  GenerationOptions text{.sampling = {.top_k = choices, .temperature = 100, .seed = 1}, .max_tokens = tokens};
  for (int i = 0; i < choices; ++i) text.sampling.logit_bias.push_back({100 + i, 1000});
  TimedText plain(ops, model, {.context = 2 * tokens, .streams = 1, .ngram_drafts = false}, text);
  TimedText guessing(
      ops, model, {.context = 2 * tokens, .streams = 1, .ngram_drafts = draft == nullptr, .draft_model = draft}, text);
  while (!plain.generation->done() || !guessing.generation->done())
    (plain.tokens() < guessing.tokens() ? plain : guessing).step();
  require(plain.generation->take_output().text == guessing.generation->take_output().text, "the texts differ");
  const GenerationUsage& usage = guessing.generation->usage();
  fmt::print("one of {} tokens: {:.2f} times the speed of {:.1f} tokens/s; {} of {} guesses were right\n", choices,
             plain.seconds / guessing.seconds, (tokens - 1) / plain.seconds, usage.accepted_tokens,
             usage.drafted_tokens);
}

}  // namespace
}  // namespace myna

int main(int count, char** arguments) try {
  using namespace myna;
  require(count == 3 || count == 4, "usage: drafts MODEL TOKENS [DRAFT_MODEL]");
  const auto ops = make_cpu_ops({.threads = 1});
  const LanguageModel model = load_language_model(*ops, arguments[1]);
  const auto draft = count == 4 ? std::optional(load_language_model(*ops, arguments[3])) : std::nullopt;
  for (const int choices : {1, 2, 4}) compare(*ops, model, draft ? &*draft : nullptr, std::stoi(arguments[2]), choices);
  return 0;
} catch (const std::exception& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 1;
}
