#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <random>

#include "cli/commands.h"
#include "cli/llm/ranks.h"
#include "cli/loading.h"
#include "cli/terminal.h"
#include "runtime/loaded_models.h"

namespace myna::cli {
namespace {

struct Arguments {
  ModelSpec model{.speculation = false};
  int prompt_tokens = 512;
  int generated_tokens = 128;
  int depth = 0;
  int streams = 1;
  int rounds = 3;
  bool json = false;
};

// Texts that run together. Each token of a prompt, and each generated one but the last, passes through the network.
struct Workload {
  int tokens() const { return streams * (prompt_tokens + generated_tokens - 1); }

  int streams = 1;
  int prompt_tokens = 1;
  int generated_tokens = 1;
  bool times_prompts = true;  // Otherwise the clock starts when every text has its first token.
};

class Stopwatch {
 public:
  Stopwatch(Generator& generator, int vocabulary_size) : generator_(&generator), token_(0, vocabulary_size - 1) {}

  double tokens_per_second(const Workload& workload) {
    const GenerationOptions options{
        .sampling = {.temperature = 0}, .max_tokens = workload.generated_tokens, .ignore_end = true};
    std::vector<std::shared_ptr<Generation>> generations(workload.streams);
    for (auto& generation : generations) generation = generator_->start(random_prompt(workload.prompt_tokens), options);

    const auto generated = [](const auto& generation) { return generation->usage().generated_tokens; };
    int tokens = workload.tokens();
    if (!workload.times_prompts) {
      while (!std::ranges::all_of(generations, generated) && generator_->step()) continue;
      tokens = workload.streams * workload.generated_tokens;
      for (const auto& generation : generations) tokens -= generated(generation);
      require(tokens > 0, "the texts ended before all prompts were read; ask for more generated tokens");
    }

    const auto start = std::chrono::steady_clock::now();
    while (generator_->step()) continue;
    const std::chrono::duration<double> seconds = std::chrono::steady_clock::now() - start;

    for (const auto& generation : generations) {
      generation->take_output();
      require(generation->usage().generated_tokens == workload.generated_tokens,
              "expected {} tokens, but the context had room for {}", workload.generated_tokens,
              generation->usage().generated_tokens);
    }
    return tokens / seconds.count();
  }

  double median_tokens_per_second(std::string_view label, const Workload& workload, int rounds) {
    std::vector<double> rates;
    for (int round = 1; round <= rounds; ++round) {
      show_status(fmt::format("{}: round {} of {}", label, round, rounds));
      rates.push_back(tokens_per_second(workload));
    }
    std::ranges::sort(rates);
    return (rates[(rounds - 1) / 2] + rates[rounds / 2]) / 2;
  }

 private:
  std::vector<int> random_prompt(int length) {
    std::vector<int> prompt(length);
    std::ranges::generate(prompt, [this] { return token_(random_); });
    return prompt;
  }

  Generator* generator_;
  std::mt19937 random_;
  std::uniform_int_distribution<int> token_;
};

int measure(const Arguments& arguments, Ring* ring) {
  const auto loaded = load_as<LoadedLanguageModel>(arguments.model, load_context(ring));
  // The token that the prompt itself gives is not timed, so it comes on top.
  require(arguments.depth == 0 || arguments.depth + 1 + arguments.generated_tokens <= loaded->context,
          "--depth {} and {} generated tokens need a context of {}, but it has {}", arguments.depth,
          arguments.generated_tokens, arguments.depth + 1 + arguments.generated_tokens, loaded->context);
  GeneratorOptions options = loaded->generator_options();
  options.streams = arguments.streams;
  options.reuse_prefixes = false;
  Generator generator(*loaded->ops, loaded->model, options);

  const Workload prompt{.prompt_tokens = arguments.prompt_tokens};
  const Workload generation{.streams = arguments.streams,
                            .prompt_tokens = std::max(1, arguments.depth),
                            .generated_tokens = arguments.generated_tokens + (arguments.depth > 0 ? 1 : 0),
                            .times_prompts = arguments.depth == 0};
  Stopwatch stopwatch(generator, loaded->model.tokenizer.size());
  show_status("Warming up");
  stopwatch.tokens_per_second(prompt);
  stopwatch.tokens_per_second({.streams = arguments.streams});
  const double prompt_rate = stopwatch.median_tokens_per_second("Prompt", prompt, arguments.rounds);
  const double generation_rate = stopwatch.median_tokens_per_second("Generation", generation, arguments.rounds);

  if (arguments.json) {
    print_result(fmt::format(R"({{"prompt_tokens":{},"generated_tokens":{},"streams":{},"depth":{},)"
                             R"("prompt_tokens_per_second":{:.3f},"generated_tokens_per_second":{:.3f}}})"
                             "\n",
                             arguments.prompt_tokens, arguments.generated_tokens, arguments.streams, arguments.depth,
                             prompt_rate, generation_rate));
  } else {
    print_result(
        fmt::format("prompt     {:8.1f} tokens/s  ({} tokens)\ngeneration {:8.1f} tokens/s  ({} x {} tokens{})\n",
                    prompt_rate, arguments.prompt_tokens, generation_rate, arguments.streams,
                    arguments.generated_tokens, arguments.depth > 0 ? fmt::format(" after {}", arguments.depth) : ""));
  }
  return kSuccess;
}

int bench(Arguments arguments) {
  int& context = arguments.model.context;
  if (context == 0) context = std::max(arguments.prompt_tokens, arguments.depth + arguments.generated_tokens) + 2;
  return run_on_ranks(arguments.model, [&](Ring* ring) { return measure(arguments, ring); });
}

}  // namespace

Command bench_command() {
  constexpr int kMaxTokens = 1 << 20;
  const auto arguments = std::make_shared<Arguments>();
  return {.name = "bench",
          .summary = "Measure how fast a language model reads a prompt and generates",
          .examples = "Example:\n  myna bench -m model.gguf --threads 2 --streams 8 --json",
          .groups = {{"Options",
                      {{"-p,--prompt-tokens", "N", "The length of the random prompt [512]",
                        integer_into(arguments->prompt_tokens, 1, kMaxTokens)},
                       {"-n,--generated-tokens", "N", "Tokens to generate [128]",
                        integer_into(arguments->generated_tokens, 1, kMaxTokens)},
                       {"-d,--depth", "N", "Tokens that are in the context before generation is timed [0]",
                        integer_into(arguments->depth, 0, kMaxTokens)},
                       {"--streams", "N", "Texts to generate at once; their speeds are summed [1]",
                        integer_into(arguments->streams, 1, 256)},
                       {"--rounds", "N", "Give the median of this many [3]", integer_into(arguments->rounds, 1, 1000)},
                       {"--json", "", "Print the result as JSON", turn_on(arguments->json)}}},
                     language_model_flags(arguments->model, {"speculation", "draft_model", "template"})},
          .run = [arguments] { return bench(*arguments); }};
}

}  // namespace myna::cli
