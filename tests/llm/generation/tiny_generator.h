#pragma once

#include "llm/generation/generator.h"
#include "llm/models/tiny_models.h"
#include "llm/split/thread_ranks.h"
#include "ops/cpu/cpu_ops.h"
#include "support/files.h"
#include "support/hub_cache.h"
#include "support/numbers.h"
#include "support/recorded.h"

namespace myna::test {

using Tokens = std::vector<int>;

inline constexpr const char* kTrained = "HuggingFaceTB/SmolLM2-135M-Instruct";

inline Tokens ids_of(Generation& generation) {
  Tokens ids;
  for (const GeneratedToken& token : generation.take_output().tokens) ids.push_back(token.id);
  return ids;
}

inline std::shared_ptr<Generation> run(Generator& generator, const Tokens& prompt, const GenerationOptions& options) {
  auto generation = generator.start(prompt, options);
  while (generator.step()) continue;
  return generation;
}

// It has more tokens than any tiny model.
inline const Tokenizer& any_tokenizer() {
  static const Tokenizer tokenizer = Tokenizer::from_folder(pulled_model(kTrained));
  return tokenizer;
}

// A tiny model, and how many ranks share it.
class TinyGenerator : public testing::TestWithParam<std::tuple<std::string, int>> {
 protected:
  LoadOptions write_model() const {
    LoadOptions written = write_folder_case(folder.path(), recorded("language_models.json")["cases"][name], "new");
    written.precision = Precision::int8;
    return written;
  }

  LanguageModel load(ModelPart part) const {
    LoadOptions own = loading;
    own.part = std::move(part);
    LanguageModel loaded{name, any_tokenizer(), {}, load_language_network(*ops, folder.path(), own)};
    loaded.network.context_length = 2000;
    return loaded;
  }

  Tokens random_tokens(int count, Tokens tokens = {}) {
    for (int i = 0; i < count; ++i) tokens.push_back(random_int(random, 0, model.network.vocabulary_size() - 1));
    return tokens;
  }

  // With nothing split, shared, batched or guessed.
  Tokens plainly(const Tokens& prompt, const GenerationOptions& options) const {
    Generator generator(*ops, whole, {.streams = 1, .reuse_prefixes = false, .ngram_drafts = false});
    return ids_of(*run(generator, prompt, options));
  }

  std::unique_ptr<Ops> ops = make_cpu_ops({.threads = 2});
  std::string name = std::get<0>(GetParam());
  TemporaryFolder folder;
  LoadOptions loading = write_model();
  ThreadRanks ranks{std::get<1>(GetParam()), folder.path(), loading};
  LanguageModel model = load(first_part(*ops, folder.path(), loading, ranks.first()));
  LanguageModel whole = load({});
  std::mt19937 random{6};
  GenerationOptions greedy{.sampling = {.temperature = 0}, .max_tokens = 60, .ignore_end = true};
  GenerationOptions sampled{.sampling = {.top_k = 2, .seed = 3}, .max_tokens = 60, .ignore_end = true};
};

inline std::string name_and_ranks(const testing::TestParamInfo<TinyGenerator::ParamType>& info) {
  return fmt::format("{}_{}", std::get<0>(info.param), std::get<1>(info.param));
}

}  // namespace myna::test
