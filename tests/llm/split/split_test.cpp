#include "core/files.h"
#include "llm/generation/generator.h"
#include "llm/models/tiny_models.h"
#include "llm/split/later_layers.h"
#include "llm/split/outline.h"
#include "support/files.h"
#include "support/hub_cache.h"
#include "support/recorded.h"
#include "support/test_ops.h"
#include "thread_ranks.h"

namespace myna::test {
namespace {

using testing::ElementsAre;

constexpr std::size_t kMiB = 1 << 20;

const nlohmann::json& cases() { return recorded("language_models.json")["cases"]; }

std::vector<int> counting(int count) {
  std::vector<int> tokens(count);
  for (int i = 0; i < count; ++i) tokens[i] = i * 7 % 90;
  return tokens;
}

// A tiny model, with any tokenizer that is large enough.
struct TinyFolder {
  explicit TinyFolder(const std::string& name) : options(write_folder_case(folder.path(), cases()[name], "new")) {}

  LanguageNetwork network(Ops& ops, const SplitOptions& split) const {
    LoadOptions own = options;
    own.part = first_part(ops, folder.path(), options, split);
    return load_language_network(ops, folder.path(), own);
  }

  LanguageModel model(Ops& ops, const SplitOptions& split) const {
    static const Tokenizer tokenizer = Tokenizer::from_folder(pulled_model("HuggingFaceTB/SmolLM2-135M-Instruct"));
    LanguageModel loaded{"", tokenizer, {}, network(ops, split)};
    loaded.network.context_length = 1000;
    return loaded;
  }

  TemporaryFolder folder;
  LoadOptions options;
};

std::vector<float> logits_in_chunks(Ops& ops, const LanguageNetwork& network) {
  Text text(ops, network);
  std::vector<float> logits;
  for (const int count : {18, 1, 3}) std::ranges::copy(text.feed(counting(count)), std::back_inserter(logits));
  return logits;
}

TEST(Ranks, GiveTheBitsOfOneProcessInEveryArchitecture) {
  const auto ops = make_cpu_ops({.threads = 1});
  for (const auto& item : cases().items()) {
    const TinyFolder tiny(item.key());
    const LanguageNetwork whole = tiny.network(*ops, {});
    const std::vector<float> expected = logits_in_chunks(*ops, whole);
    for (const int count : {2, std::min(whole.layers - 1, whole.last_boundary) + 2}) {
      ThreadRanks ranks(count, tiny.folder.path(), tiny.options);
      const LanguageNetwork first = tiny.network(*ops, ranks.first());
      EXPECT_LT(first.stack.sublayers.size(), whole.stack.sublayers.size());
      EXPECT_EQ(logits_in_chunks(*ops, first), expected) << item.key() << " on " << count;
    }
  }
}

TEST(Ranks, TheFirstWaitsOnlyForAPromptsLastChunk) {
  const auto ops = make_cpu_ops({.threads = 1});
  const TinyFolder tiny("qwen3");
  ThreadRanks ranks(2, tiny.folder.path(), tiny.options);
  const LanguageModel model = tiny.model(*ops, ranks.first());
  Generator generator(*ops, model);
  const int before = ranks.answers();
  const auto generation = generator.start(counting(500), {.max_tokens = 1});
  int steps = 0;
  while (generator.step()) ++steps;
  EXPECT_EQ(steps, 4);
  EXPECT_EQ(ranks.answers() - before, 1);
}

TEST(Ranks, RefuseAModelThatIsNotTheFirsts) {
  const TinyFolder tiny("qwen3"), other("qwen35");
  LoadOptions rounded = tiny.options;
  rounded.precision = Precision::int8;
  for (const auto& [path, options] : {std::pair{other.folder.path(), other.options}, {tiny.folder.path(), rounded}}) {
    ThreadRanks ranks(2, path, options);
    first_part(*make_cpu_ops({.threads = 1}), tiny.folder.path(), tiny.options, ranks.first());
    EXPECT_ERROR(ranks.join(1), "differ from rank 0's");
  }
}

std::vector<int> ends_of(const std::vector<ModelPart>& parts) {
  std::vector<int> ends(parts.size());
  std::ranges::transform(parts, ends.begin(), &ModelPart::end_layer);
  return ends;
}

TEST(Outline, PartsAreEqualInBytesWithTheEndsCounted) {
  ModelOutline outline{.layers = std::vector<ModelOutline::Layer>(10, {100}), .end_bytes = 400};
  EXPECT_THAT(ends_of(outline.equal_parts(2)), ElementsAre(3, 10));
  EXPECT_THAT(ends_of(outline.equal_parts(3)), ElementsAre(1, 6, 10));
  EXPECT_THAT(ends_of(outline.equal_parts(6)), ElementsAre(0, 2, 4, 6, 8, 10));
  outline.layers.back().bytes = 5000;
  EXPECT_THAT(ends_of(outline.equal_parts(3)), ElementsAre(8, 9, 10));
  EXPECT_ERROR(outline.equal_parts(12), "10 layers can use at most 11 ranks");
  outline.last_boundary = 4;
  EXPECT_THAT(ends_of(outline.equal_parts(3)), ElementsAre(3, 4, 10));
  EXPECT_ERROR(outline.equal_parts(7), "at most 6 ranks");
}

TEST(Outline, TellsApartModelsThatDifferInOneMatrix) {
  const TinyFolder tiny("qwen3");
  const std::size_t original = ModelOutline::read(tiny.folder.path(), tiny.options).fingerprint;
  nlohmann::json tensors = cases()["qwen3"]["tensors"];
  write_safetensors(tiny.folder / "model.safetensors", tensors);
  EXPECT_EQ(ModelOutline::read(tiny.folder.path(), tiny.options).fingerprint, original);

  tensors.at("model.layers.1.self_attn.v_proj.weight")[0] = 0.001;  // As merging an adapter would move it.
  write_safetensors(tiny.folder / "model.safetensors", tensors);
  EXPECT_NE(ModelOutline::read(tiny.folder.path(), tiny.options).fingerprint, original);
}

TEST(Outline, TellsAdaptersApartByTheirContentsAlone) {
  const auto fingerprint = [](const TinyFolder& tiny) {
    return ModelOutline::read(tiny.folder.path(), tiny.options).fingerprint;
  };
  const TinyFolder first("phi3_lora");
  const TinyFolder second("phi3_lora");
  EXPECT_EQ(fingerprint(second), fingerprint(first));

  const std::filesystem::path factors = second.options.adapters.front().path / "adapter_model.safetensors";
  std::string bytes = read_file(factors, kMiB);
  bytes.back() ^= 1;
  write_file_atomically(factors, bytes);
  EXPECT_NE(fingerprint(second), fingerprint(first));
}

TEST(Outline, AGpuKeepsRoomForItsWorkspaceAndCache) {
  const auto ops = make_cpu_ops({.threads = 1});
  const auto layers_that_fit = [&](const PagedForm& form, std::size_t megabytes, int tokens, int last_boundary = 99) {
    ModelOutline outline{.end_bytes = 200 * kMiB, .last_boundary = last_boundary};
    for (int layers = 1; layers <= 10; ++layers) outline.layers.push_back({96 * kMiB, {{{form, layers}}}});
    return outline.layers_that_fit(*ops, Survey::kGpuWorkspace + outline.end_bytes + megabytes * kMiB,
                                   {.type = CacheType::f16, .tokens = tokens, .sequences = 1});
  };
  PagedForm form{.heads = 8, .key_size = 128};  // A layer's 1,024 tokens take 4 MiB.
  EXPECT_EQ(layers_that_fit(form, 1001, 1024), 10);
  EXPECT_EQ(layers_that_fit(form, 999, 1024), 9);
  EXPECT_EQ(layers_that_fit(form, 1001, 26 * 1024), 5);
  EXPECT_EQ(layers_that_fit(form, 1, 1024), 0);
  EXPECT_EQ(layers_that_fit(form, 999, 1024, 6), 6);
  EXPECT_EQ(layers_that_fit(form, 1001, 1024, 6), 10);
  form.window = 512;
  EXPECT_EQ(layers_that_fit(form, 1001, 26 * 1024), 10);
}

TEST(Outline, KnowsTheStateOfEveryArchitecture) {
  const auto ops = make_cpu_ops({.threads = 1});
  const CacheSize size{.tokens = 4096, .sequences = 1};
  for (const auto& item : cases().items()) {
    const TinyFolder tiny(item.key());
    const StateLayout loaded = tiny.network(*ops, {}).stack.state;
    const StateLayout foreseen = ModelOutline::read(tiny.folder.path(), tiny.options).layers.back().state;
    EXPECT_EQ(foreseen.cache_bytes(*ops, size), loaded.cache_bytes(*ops, size)) << item.key();
    EXPECT_EQ(foreseen.recurrent_floats, loaded.recurrent_floats) << item.key();
  }
}

class OnAGpu : public testing::Test {
 protected:
  void SetUp() override {
    if (!testing_gpu()) GTEST_SKIP() << "MYNA_TEST_DEVICE names no GPU";
    ops = make_test_ops();
  }

  // Of one text. The others join it after its prompt.
  std::vector<GeneratedToken> generate(const LanguageModel& model, const GenerationOptions& options, int others = 0) {
    Generator generator(*ops, model, {.context = 160, .reuse_prefixes = false});
    std::vector<std::shared_ptr<Generation>> texts{generator.start(counting(5), options)};
    generator.step();
    for (int i = 0; i < others; ++i) texts.push_back(generator.start(counting(70), {.max_tokens = 1}));
    while (generator.step()) continue;
    return texts.front()->take_output().tokens;
  }

  template <class Field>
  static std::vector<Field> each(Field GeneratedToken::* field, const std::vector<GeneratedToken>& tokens) {
    std::vector<Field> values(tokens.size());
    std::ranges::transform(tokens, values.begin(), field);
    return values;
  }

  std::unique_ptr<Ops> ops;
  GenerationOptions greedy{.sampling = {.temperature = 0}, .max_tokens = 4, .ignore_end = true};
  GenerationOptions reporting{
      .sampling = {.temperature = 0}, .max_tokens = 4, .ignore_end = true, .top_log_probabilities = 0};
};

TEST_F(OnAGpu, AnyNumberOfLayersGivesTheCpusText) {
  const TinyFolder tiny("qwen35");
  const auto cpu = make_cpu_ops({.threads = 1});
  const LanguageModel on_cpu = tiny.model(*cpu, {});
  Generator generator(*cpu, on_cpu);
  const auto expected = generator.start(counting(5), greedy);
  while (generator.step()) continue;
  const std::vector<int> ids = each(&GeneratedToken::id, expected->take_output().tokens);

  for (const int layers : {0, 1, 99}) {
    const LanguageModel model = tiny.model(*ops, {.gpu_layers = layers, .threads = 1});
    EXPECT_EQ(model.network.later == nullptr, layers == 99);
    EXPECT_EQ(each(&GeneratedToken::id, generate(model, greedy)), ids) << layers;
  }
}

TEST_F(OnAGpu, LayersThatDoNotFitStayOnTheCpu) {
  const TinyFolder tiny("qwen3");
  std::string notice;
  const SplitOptions split{.threads = 1, .on_notice = [&](std::string_view text) { notice = text; }};
  EXPECT_EQ(tiny.network(*ops, split).later, nullptr);
  EXPECT_EQ(notice, "");

  const Memory taken = ops->allocate(ops->free_memory() - Survey::kGpuWorkspace);
  EXPECT_EQ(generate(tiny.model(*ops, split), greedy).size(), 4);
  EXPECT_THAT(notice, testing::HasSubstr("layers stay on the CPU"));
}

// No shortlist holds that many alternatives, so the second text is sampled from whole rows.
TEST_F(OnAGpu, ASeedGivesTheTextOfWholeRows) {
  const TinyFolder tiny("qwen3");
  const LanguageModel model = tiny.model(*ops, {});
  for (const SamplingOptions& sampling :
       {SamplingOptions{.seed = 1}, {.presence_penalty = 1, .top_k = 20, .seed = 2}}) {
    GenerationOptions options{.sampling = sampling, .max_tokens = 4, .ignore_end = true};
    const std::vector<int> ids = each(&GeneratedToken::id, generate(model, options));
    options.top_log_probabilities = LogitQuery::kMaxTop + 1;
    EXPECT_EQ(ids, each(&GeneratedToken::id, generate(model, options)));
  }
}

TEST_F(OnAGpu, ATextHasTheSameBitsBesideLongPrompts) {
  TinyFolder tiny("qwen3");
  tiny.options.precision = Precision::f16;
  const LanguageModel model = tiny.model(*ops, {});
  EXPECT_EQ(each(&GeneratedToken::log_probability, generate(model, reporting, 2)),
            each(&GeneratedToken::log_probability, generate(model, reporting)));
}

}  // namespace
}  // namespace myna::test
