#include "core/files.h"
#include "llm/generation/capacity.h"
#include "llm/generation/state_transfer.h"
#include "support/model_writers.h"
#include "tiny_generator.h"

namespace myna::test {
namespace {

int pages_held(const SequenceState& state) {
  int pages = 0;
  for (const SequenceState::Group& group : state.groups()) pages += static_cast<int>(group.pages.pages().size());
  return pages;
}

Tokens joined(Tokens first, const Tokens& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

// Its texts are long enough for every tiny window and chunk to have forgotten pages.
class EveryKindOfState : public TinyGenerator {
 protected:
  static constexpr int kLong = 700;

  EveryKindOfState() {
    greedy.max_tokens = sampled.max_tokens = 12;
    looping.sampling.logit_bias = {{5, 100}, {6, 100}};
  }

  GenerationOptions looping{.sampling = {.seed = 3}, .max_tokens = 150, .ignore_end = true};  // Few tokens recur.
};

TEST_P(EveryKindOfState, PromptsGoOnFromEarlierOnes) {
  Generator generator(*ops, model);
  const Tokens system = random_tokens(kLong - 250), prompt = random_tokens(500, system);
  const Tokens reply = ids_of(*run(generator, prompt, greedy));
  EXPECT_EQ(reply, plainly(prompt, greedy));
  const auto cached_of = [&](const Tokens& next) {
    const auto generation = run(generator, next, greedy);
    EXPECT_EQ(ids_of(*generation), plainly(next, greedy));
    return generation->usage().cached_tokens;
  };
  EXPECT_GE(cached_of(random_tokens(9, joined(prompt, reply))), prompt.size());
  const int rewound = model.network.stack.state.is_recurrent ? 6 : 200;
  EXPECT_GE(cached_of(random_tokens(9, {prompt.begin(), prompt.end() - rewound})), prompt.size() - rewound - 2);

  // A prompt that parts from the others further back leaves a checkpoint there.
  cached_of(random_tokens(500, system));
  EXPECT_GE(cached_of(random_tokens(9, system)), system.size());
}

TEST_P(EveryKindOfState, TextsShareASmallPoolAndGuess) {
  Generator generator(*ops, model, {.context = 900, .streams = 3, .cache_tokens = 1000, .times_drafts = false});
  std::vector<std::pair<Tokens, std::shared_ptr<Generation>>> texts;
  for (const int length : {kLong - 100, 30, 350}) {
    const Tokens prompt = random_tokens(length);
    texts.emplace_back(prompt, generator.start(prompt, looping));
  }
  while (generator.step()) continue;
  for (const auto& [prompt, generation] : texts) {
    EXPECT_EQ(ids_of(*generation), plainly(prompt, looping));
    EXPECT_GT(generation->usage().accepted_tokens, 3);
    EXPECT_GT(generation->usage().drafted_tokens, generation->usage().accepted_tokens + 3);
  }
}

// Windows alone, beside full attention, in chunks and with shared keys; and recurrent layers alone and beside
// attention.
const auto kKindsOfState = testing::Values("mistral_window", "gemma3", "llama4_chunks", "gemma4", "mamba2", "qwen35");

INSTANTIATE_TEST_SUITE_P(Tiny, EveryKindOfState, testing::Combine(kKindsOfState, testing::Values(1, 3)),
                         name_and_ranks);

class Windows : public TinyGenerator {};

TEST_P(Windows, FreeTheirPagesAndChangeNoBit) {
  const LanguageNetwork& network = whole.network;
  const Tokens tokens = random_tokens(900);
  for (const CacheType type : {CacheType::f32, CacheType::f16, CacheType::int8, CacheType::k12v8}) {
    const auto logits_and_pages = [&](int rewind) {
      SequenceState state(*ops, network.stack.state, {type, 1000, rewind});
      std::vector<float> logits;
      for (int count = 1; state.length() + count <= 900; count = count * 7 % 101) {
        const ScratchScope scratch(*ops);
        StackBatch batch;
        const auto chunk = std::span(tokens).subspan(state.length(), count);
        batch.add(*ops, state, count);
        std::ranges::copy(ops->download(network.logits(*ops, network(*ops, batch, chunk))), std::back_inserter(logits));
      }
      return std::pair(logits, pages_held(state));
    };
    const auto [forgetting, few] = logits_and_pages(0);
    const auto [keeping, many] = logits_and_pages(1000);
    EXPECT_TRUE(forgetting == keeping) << static_cast<int>(type);
    EXPECT_LE(few, many - 384 / kPageTokens);
  }
}

INSTANTIATE_TEST_SUITE_P(Tiny, Windows,
                         testing::Combine(testing::Values("mistral_window", "gemma3", "llama4_chunks"),
                                          testing::Values(1)),
                         name_and_ranks);

class FirstPart : public TinyGenerator {};

TEST_P(FirstPart, HandsOutPagesOfAGroupThatItLacks) {
  EXPECT_THAT(model.network.stack.state.groups, testing::Contains(testing::Field(&PagedGroup::layers, 0)));
}

INSTANTIATE_TEST_SUITE_P(Tiny, FirstPart, testing::Combine(testing::Values("gemma3", "qwen35"), testing::Values(3)),
                         name_and_ranks);

// Gemma 3 4B has 29 layers with a window of 1,024 and 5 without. Smaller heads leave the shares as they are.
TEST(Gemma3Cache, IsUnderAThirdOfAllLayersKeepingEverything) {
  constexpr int kTokens = 32768;
  const auto ops = make_cpu_ops({.threads = 1});
  const StateLayout gemma{{{{.heads = 1, .key_size = 16, .window = 1024}, 29}, {{.heads = 1, .key_size = 16}, 5}}};
  const StateLayout keeping{{{{.heads = 1, .key_size = 16}, 34}}};
  for (const int streams : {1, 8}) {
    const CacheSize size = cache_for(CacheType::f16, streams * kTokens, streams);
    const double reserved = static_cast<double>(gemma.cache_bytes(*ops, size)) / keeping.cache_bytes(*ops, size);
    RecordProperty(fmt::format("reserved_for_{}", streams), fmt::format("{:.3f}", reserved));
    EXPECT_LT(reserved, 1.0 / 3);
  }

  // Only the pages up to the highest that has been used are resident.
  SequenceState state(*ops, gemma, cache_for(CacheType::f16, kTokens, 1));
  std::array<int, 2> touched{};
  while (state.length() < kTokens) {
    StackBatch().add(*ops, state, kPromptRows);
    for (const int group : {0, 1})
      touched[group] = std::max(touched[group], std::ranges::max(state.groups()[group].pages.pages()) + 1);
  }
  const double resident = (29.0 * touched[0] + 5.0 * touched[1]) * kPageTokens / (34.0 * kTokens);
  RecordProperty("resident", fmt::format("{:.3f}", resident));
  EXPECT_LT(resident, 0.2);
}

class SavedState : public EveryKindOfState {
 protected:
  void save(Generator& generator, int owner = 0) {
    for (StateSaver saver(*ops, model.network, generator.prefixes(), owner, path, "a note"); saver.step();) continue;
  }

  StateFile load_into(Generator& generator, const LanguageModel& wanting, int owner = 0) {
    StateLoader loader(*ops, wanting.network, generator.prefixes(), owner, open_model_file(path));
    while (loader.step()) continue;
    return loader.contents();
  }

  static std::vector<float> scores_of(Generation& generation) {
    std::vector<float> scores;
    for (const GeneratedToken& token : generation.take_output().tokens) scores.push_back(token.log_probability);
    return scores;
  }

  std::filesystem::path path = folder / "a state.gguf";
};

TEST_P(SavedState, GoesOnAsTheGeneratorThatSavedIt) {
  loading.precision = Precision::f32;  // Rounded activations would magnify what a cache in integers rounds anew.
  model = load({});
  const Tokens prompt = random_tokens(1100);
  GenerationOptions lengthy = greedy, scored = greedy;
  lengthy.max_tokens = 400;  // So that a window cannot be cut back to the prompt's end.
  scored.top_log_probabilities = 0;
  for (const CacheType type : {CacheType::f16, CacheType::k12v8}) {
    scored.max_tokens = type == CacheType::f16 ? 12 : 1;  // In integers, a close choice may fall the other way.
    Generator saving(*ops, model, {.cache_type = type}), loading_one(*ops, model, {.cache_type = type});
    const Tokens text = joined(prompt, ids_of(*run(saving, prompt, lengthy)));
    save(saving);
    EXPECT_EQ(load_into(loading_one, model).notes, "a note");
    for (const Tokens& next : {random_tokens(5, text), random_tokens(5, {prompt.begin(), prompt.end() - 4})}) {
      const auto found = run(loading_one, next, scored), expected = run(saving, next, scored);
      EXPECT_GE(found->usage().cached_tokens, next.size() - 40);
      EXPECT_THAT(scores_of(*found),
                  testing::Pointwise(testing::FloatNear(type == CacheType::f16 ? 0 : 0.02F), scores_of(*expected)));
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Tiny, SavedState, testing::Combine(kKindsOfState, testing::Values(1)), name_and_ranks);

class SavedHybrid : public SavedState {
 protected:
  SavedHybrid() {
    run(generator, prompt, greedy);
    save(generator);
  }

  Generator generator{*ops, model};
  Tokens prompt = random_tokens(100);
};

TEST_P(SavedHybrid, ServesAnotherCacheAndOnlyItsNewOwner) {
  Generator other(*ops, model, {.cache_type = CacheType::int8});
  load_into(other, model, 1);
  EXPECT_EQ(run(other, prompt, greedy)->usage().cached_tokens, 0);
  greedy.owner = 1;
  EXPECT_GT(run(other, prompt, greedy)->usage().cached_tokens, 90);
  save(other, 2);
  EXPECT_THAT(load_into(other, model).tokens, testing::IsEmpty());
}

TEST_P(SavedHybrid, IsLeftOutOfACacheThatIsTooSmall) {
  Generator small(*ops, model, {.context = 64, .streams = 1});
  StateLoader loader(*ops, model.network, small.prefixes(), 0, open_model_file(path));
  while (loader.step()) continue;
  EXPECT_FALSE(loader.has_room());
  EXPECT_EQ(run(small, random_tokens(50), greedy)->usage().generated_tokens, 12);
}

TEST_P(SavedHybrid, IsRefusedByAnotherModelAndReplacesNoOtherFile) {
  nlohmann::json tensors = from_transformers()["cases"][name]["tensors"];
  tensors.back()[0] = 0.001;
  write_safetensors(folder / "model.safetensors", tensors);
  EXPECT_ERROR(load_into(generator, load({})), "was saved with another model");
  path = folder / "model.safetensors";
  EXPECT_ERROR(load_into(generator, model), "is not a state that Myna has saved");
  EXPECT_ERROR(save(generator), "so it is not overwritten");
}

TEST_P(SavedHybrid, IsRefusedIfItIsDamaged) {
  const ModelFile whole_file = open_model_file(path);
  const auto load_changed = [&](const std::function<void(ModelFile&)>& change) {
    ModelFile file = whole_file;
    change(file);
    for (StateLoader loader(*ops, model.network, generator.prefixes(), 0, file); loader.step();) continue;
  };
  const auto load_with = [&](const char* key, const ModelFile::Value& value) {
    load_changed([&](ModelFile& file) { file.metadata[key] = value; });
  };
  using List = std::vector<std::int64_t>;
  EXPECT_ERROR(load_with("state.version", 2), "version 2");
  EXPECT_ERROR(load_with("state.tokens", List{1, 96}), "state.tokens has 96");
  EXPECT_ERROR(load_with("state.lengths", List{50}), "do not fit");
  EXPECT_ERROR(load_with("state.0.forgotten", List{16}), "cannot lack its first 16");
  EXPECT_ERROR(load_changed([](ModelFile& file) { file.tensors.erase("1.recurrent"); }), "no tensor 1.recurrent");
  const std::vector<std::byte> not_numbers(whole_file.tensors.begin()->second.bytes.size(), std::byte{0xFF});
  EXPECT_ERROR(load_changed([&](ModelFile& file) { file.tensors.begin()->second.bytes = not_numbers; }),
               "not a number");
  EXPECT_EQ(ids_of(*run(generator, prompt, greedy)), plainly(prompt, greedy));
}

INSTANTIATE_TEST_SUITE_P(Tiny, SavedHybrid, testing::Values(std::tuple("qwen35", 1)), name_and_ranks);

}  // namespace
}  // namespace myna::test
