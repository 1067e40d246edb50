#include <algorithm>
#include <array>
#include <random>

#include "gpu/rows.h"
#include "llm/generation/generator.h"
#include "support/numbers.h"

namespace myna::bench {
namespace {

constexpr std::string_view kSmall = "qwen3-0.6b-q8_0.gguf";
constexpr std::string_view kLarge = "qwen3-8b-q4_k_m.gguf";
constexpr std::string_view kExperts = "qwen3-30b-a3b-4-layers-q4_k_m.gguf";
constexpr int kShortContext = 1024;

struct Family {
  std::string_view name, file;
};

constexpr std::array kFamilies{
    Family{"gpt-oss", "gpt-oss-20b-2-layers-mxfp4.gguf"}, Family{"gemma4", "gemma4-e4b-14-layers-q4_k_m.gguf"},
    Family{"deepseek", "deepseek-v2-lite-3-layers-q4_k_m.gguf"},
    Family{"granite4", "granite4-h-tiny-10-layers-q4_k_m.gguf"}, Family{"qwen3.5", "qwen3.5-0.8b-q4_k_m.gguf"}};

std::shared_ptr<const LanguageModel> load_model(Bench& bench, std::string_view name) {
  return bench.model<LanguageModel>(name, [](Ops& ops, const std::filesystem::path& path, Precision precision) {
    return std::make_shared<LanguageModel>(load_language_model(ops, path, {precision}));
  });
}

// Random weights repeat themselves, so guessing ahead would flatter them.
GeneratorOptions plain_generation(int context, int streams) {
  return {.context = context, .streams = streams, .reuse_prefixes = false, .ngram_drafts = false};
}

std::vector<int> random_prompt(std::mt19937& random, const LanguageModel& model, int length) {
  std::vector<int> prompt(length);
  for (int& token : prompt) token = test::random_int(random, 0, model.tokenizer.size() - 1);
  return prompt;
}

// One text from its start, counted as llama-bench does: one of the two lengths is 1.
class WholeText {
 public:
  WholeText(Bench& bench, std::string_view name, int prompt_tokens, int generated_tokens)
      : model_(load_model(bench, name)),
        generator_(bench.ops(), *model_, plain_generation(kShortContext, 1)),
        generated_tokens_(generated_tokens) {
    std::mt19937 random(1);
    prompt_ = random_prompt(random, *model_, prompt_tokens);
  }

  double operator()() {
    const auto text = generator_.start(
        prompt_, {.sampling = {.temperature = 0}, .max_tokens = generated_tokens_, .ignore_end = true});
    while (generator_.step()) continue;
    require(std::ssize(text->take_output().tokens) == generated_tokens_, "the text ended early");
    return std::max(static_cast<int>(prompt_.size()), generated_tokens_);
  }

 private:
  std::shared_ptr<const LanguageModel> model_;
  Generator generator_;
  std::vector<int> prompt_;
  int generated_tokens_;
};

struct Load {
  int streams = 1;
  int prompt_tokens = 8;
  bool is_sampled = false;
};

// Texts whose prompts have been read. Each round takes all of them kSteps tokens further.
class Streams {
 public:
  Streams(Bench& bench, std::string_view name, Load load)
      : model_(load_model(bench, name)),
        generator_(bench.ops(), *model_, plain_generation(context_for(load, bench.settings().rounds), load.streams)) {
    std::mt19937 random(1);
    for (int stream = 0; stream < load.streams; ++stream) {
      GenerationOptions options{.sampling = {.temperature = 0}, .ignore_end = true};
      if (load.is_sampled) options.sampling = {.top_k = 20, .top_p = 0.8F, .temperature = 0.7F, .seed = stream};
      texts_.push_back(generator_.start(random_prompt(random, *model_, load.prompt_tokens), options));
    }
    while (std::ranges::any_of(texts_, [](const auto& text) { return text->usage().generated_tokens == 0; })) step();
  }

  double operator()() {
    std::size_t tokens = 0;
    while (tokens < kSteps * texts_.size()) tokens += step();
    return static_cast<double>(tokens);
  }

 private:
  static constexpr int kSteps = 24;

  static int context_for(Load load, int rounds) { return load.prompt_tokens + kShortContext + rounds * kSteps; }

  // Returns the number of new tokens.
  std::size_t step() {
    require(generator_.step(), "the texts ended early");
    std::size_t tokens = 0;
    for (const auto& text : texts_) tokens += text->take_output().tokens.size();
    return tokens;
  }

  std::shared_ptr<const LanguageModel> model_;
  Generator generator_;
  std::vector<std::shared_ptr<Generation>> texts_;
};

constexpr Unit kRate = Unit::tokens_per_second;
constexpr std::nullopt_t kNone = std::nullopt;

auto generation(std::string_view model) { return workload<WholeText>(model, 1, 128); }
auto prompt(std::string_view model, int tokens) { return workload<WholeText>(model, tokens, 1); }
auto streams(std::string_view model, Load load) { return workload<Streams>(model, load); }

}  // namespace

std::vector<Row> language_rows() {
  return {
      {"0.6b-streams-1", "Qwen3-0.6B Q8_0, one stream", kRate, 1450, generation(kSmall)},
      {"8b-streams-1", "Qwen3-8B Q4_K_M, one stream", kRate, 400, generation(kLarge)},
      {"8b-streams-8", "Qwen3-8B, 8 streams", kRate, 2300, streams(kLarge, {.streams = 8})},
      {"8b-streams-32", "Qwen3-8B, 32 streams", kRate, 7000, streams(kLarge, {.streams = 32})},
      {"8b-sampled-32", "Qwen3-8B, 32 streams with top-k and top-p", kRate, kNone,
       streams(kLarge, {.streams = 32, .is_sampled = true})},
      {"8b-after-8192", "Qwen3-8B, one stream after 8,192 tokens", kRate, 320,
       streams(kLarge, {.prompt_tokens = 8192})},
      {"8b-prompt-100", "Qwen3-8B, a prompt of 100", kRate, 10000, prompt(kLarge, 100)},
      {"8b-prompt-512", "Qwen3-8B, a prompt of 512", kRate, 15000, prompt(kLarge, 512)},
      {"experts-streams-1", "4 layers of Qwen3-30B-A3B Q4_K_M, one stream", kRate, kNone, generation(kExperts)},
      {"experts-streams-32", "4 layers of Qwen3-30B-A3B, 32 streams", kRate, kNone, streams(kExperts, {.streams = 32})},
      {"experts-prompt-512", "4 layers of Qwen3-30B-A3B, a prompt of 512", kRate, kNone, prompt(kExperts, 512)}};
}

std::vector<Row> family_rows() {
  std::vector<Row> rows;
  for (const auto& [name, file] : kFamilies) {
    rows.push_back({fmt::format("{}-streams-1", name), file, kRate, kNone, generation(file)});
    rows.push_back({fmt::format("{}-streams-32", name), file, kRate, kNone, streams(file, {.streams = 32})});
    rows.push_back({fmt::format("{}-prompt-512", name), file, kRate, kNone, prompt(file, 512)});
  }
  return rows;
}

}  // namespace myna::bench
