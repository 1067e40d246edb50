#include "llm/models/heads/heads.h"

#include "core/files.h"
#include "formats/tensor_file_writer.h"
#include "llm/generation/state_transfer.h"
#include "llm/generation/tiny_generator.h"
#include "llm/models/conversion.h"
#include "support/formula_tensors.h"
#include "support/test_ops.h"

namespace myna::test {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;

const json& heads() { return recorded("draft_heads.json"); }

// The writer of the tests has no integers, so "d2t" goes through it as twice as many floats.
void write_separate_head(const fs::path& folder, const json& record) {
  fs::create_directory(folder);
  write_file_atomically(folder / "config.json", record["config"].get<std::string>());
  FormulaTensors made(record["tensors"]);
  const auto distances = record.value("d2t", std::vector<std::int64_t>());
  if (!distances.empty())
    made.tensors["d2t"] = {ElementType::f32, {2 * std::ssize(distances)}, std::as_bytes(std::span(distances))};
  std::string file = safetensors_file(made.tensors);
  constexpr std::string_view kAsFloats = R"("d2t":{"dtype":"F32","shape":[64])";
  if (!distances.empty()) file.replace(file.find(kAsFloats), kAsFloats.size(), R"("d2t":{"dtype":"I64","shape":[32])");
  write_file_atomically(folder / "model.safetensors", file);
}

// A model and its head over one text, as a generator drives them but with nothing undone.
class HeadByHand {
 public:
  HeadByHand(Ops& ops, const LanguageNetwork& network)
      : ops_(ops), network_(network), head_(*network.head), state_(ops, network.stack.state, {CacheType::f32, 256}) {}

  // The model reads all the tokens but the last. These two give the head's logits.
  std::vector<float> read(std::span<const int> tokens) {
    const int rows = static_cast<int>(tokens.size()) - 1;
    StackBatch batch;
    batch.add(ops_, state_, rows);
    const StackTaps taps{head_.taps, ops_.temporary(rows, static_cast<int>(head_.taps.size() + 1) * network_.width())};
    const Tensor hidden = network_(ops_, batch, tokens.first(rows), taps);
    const Tensor states = head_.taps.empty() ? hidden.slice_columns(0, network_.width())
                                             : taps.copies.slice_columns(0, taps.copies.columns - network_.width());
    features_ = head_.features_of(ops_, states);
    return head_.has_own_keys ? guess(batch, tokens.subspan(1), features_) : go_on(tokens.back());
  }

  std::vector<float> go_on(int token) {
    StackBatch batch;
    head_.has_own_keys ? batch.add_to_pages(ops_, state_, 1) : batch.add_reader(state_);
    return guess(batch, {&token, 1}, features_.slice_rows(features_.rows - 1, 1));
  }

  int likeliest(std::span<const float> logits) const {
    logits = logits.last(head_.output.weights->outputs);
    const auto best = static_cast<int>(std::ranges::max_element(logits) - logits.begin());
    return head_.vocabulary.empty() ? best : head_.vocabulary[best];
  }

 private:
  std::vector<float> guess(const StackBatch& batch, std::span<const int> tokens, Tensor features) {
    const DraftHead::Guess found = head_.guess(ops_, head_.attend(ops_, batch, tokens, features));
    features_ = found.features;
    return ops_.download(found.logits);
  }

  Ops& ops_;
  ScratchScope scratch_{ops_};
  const LanguageNetwork& network_;
  const DraftHead& head_;
  SequenceState state_;
  Tensor features_;
};

class TinyHead : public testing::TestWithParam<std::string> {
 protected:
  TinyHead() {
    json model = from_transformers()["cases"][record["model"].get<std::string>()];
    if (record.contains("is_inside")) {
      model["tensors"].update(record["tensors"]);
      model["configs"]["new"] = record["config"];
      head_path = folder.path();
    } else {
      write_separate_head(head_path, record);
    }
    write_folder_case(folder.path(), model, "new");
  }

  LanguageNetwork with_head(const fs::path& model, const fs::path& head) const {
    LanguageNetwork network = load_language_network(*ops, model, exact);
    EXPECT_EQ(network.file_has_head, model == head);
    EXPECT_EQ(is_draft_head(Checkpoint::open(head)), model != head);
    add_draft_head(*ops, head, exact, network);
    return network;
  }

  double error(const LanguageNetwork& network) const {
    const Tokens tokens = from_transformers()["tokens"];
    const std::size_t given = heads()["read"].get<std::size_t>() + 1;
    HeadByHand by_hand(*ops, network);
    std::vector<float> logits = by_hand.read(std::span(tokens).first(given));
    for (const int token : std::span(tokens).subspan(given))
      std::ranges::copy(by_hand.go_on(token), std::back_inserter(logits));
    for (std::size_t i = 0; i < network.head->vocabulary.size(); ++i)
      EXPECT_EQ(network.head->vocabulary[i], i + record["d2t"][i].get<int>());
    const double found = relative_error(every(heads()["stride"], logits), record["logits"].get<std::vector<float>>());
    RecordProperty("error", fmt::format("{:.2g}", found));
    return found;
  }

  // The model and its head can only choose between the tokens 5 and 6, so that about half of the guesses are right.
  LanguageModel guessable_model() const {
    LanguageModel model{"", any_tokenizer(), {}, with_head(folder.path(), head_path)};
    const auto favour = [this](Linear& output, int first) {
      std::vector<float> bias(output.weights->outputs);
      bias[first] = bias[first + 1] = 30;
      output.bias = ops->constant(bias, output.weights->outputs);
    };
    const auto head = std::make_shared<DraftHead>(*model.network.head);
    favour(head->output, head->vocabulary.empty() ? 5 : 2);
    favour(model.network.output, 5);
    model.network.logit_cap = 0;
    model.network.head = head;
    model.network.context_length = 2000;
    return model;
  }

  Tokens prompt_of(int count) {
    Tokens tokens(count);
    for (int& token : tokens) token = random_int(random, 0, 95);
    return tokens;
  }

  std::unique_ptr<Ops> ops = make_test_ops();
  TemporaryFolder folder;
  const json& record = heads()["cases"][GetParam()];
  fs::path head_path = folder / "head";
  LoadOptions exact{.precision = Precision::f32};
  std::mt19937 random{4};
  GeneratorOptions by_head{.cache_type = CacheType::f32, .ngram_drafts = false, .times_drafts = false};
};

TEST_P(TinyHead, MatchesPyTorch) { EXPECT_LT(error(with_head(folder.path(), head_path)), 1e-4); }

TEST_P(TinyHead, MatchesAfterLlamaCppsConverter) {
  const fs::path converted = converted_path("heads") / GetParam();
  SKIP_WITHOUT(converted / "head.gguf");
  EXPECT_LT(error(with_head(converted / "model.gguf", converted / "head.gguf")), 1e-4);
  if (!record.contains("is_inside")) return;
  EXPECT_LT(error(with_head(converted / "whole.gguf", converted / "whole.gguf")), 1e-4);
}

TEST_P(TinyHead, IsKeptByConversionOrRunsOnlyBesideItsModel) {
  if (!record.contains("is_inside")) {
    EXPECT_ERROR(load_language_model(*ops, head_path), "is a draft head");
    const TemporaryFolder other;
    LanguageNetwork network = load_language_network(
        *ops, other.path(), write_folder_case(other.path(), from_transformers()["cases"]["mistral"], "new"));
    EXPECT_THROW(add_draft_head(*ops, head_path, exact, network), Error);
    return;
  }
  write_file_atomically(folder / "tokenizer.json",
                        R"({"pre_tokenizer": {"type": "ByteLevel", "add_prefix_space": false},
      "model": {"type": "BPE", "vocab": {"a": 0, "b": 1, "ab": 2}, "merges": ["a b"]}})");
  const ConvertedModel converted = convert_language_model(folder.path());
  std::vector<TensorHeader> headers;
  headers.reserve(converted.tensors.size());
  for (const SourceTensor& tensor : converted.tensors) headers.push_back({tensor.name, ElementType::f32, tensor.shape});
  const fs::path path = folder / "whole.gguf";
  TensorFileWriter writer(path, gguf_layout(converted.metadata, headers));
  for (const SourceTensor& tensor : converted.tensors) {
    const std::vector<float> values = tensor.values();
    writer.write(std::as_bytes(std::span(values)));
  }
  writer.commit();
  EXPECT_LT(error(with_head(path, path)), 1e-4);
}

// The generator undoes wrong guesses, and takes the prompt's start from its cache. Its guesses must be those of a head
// that has read the text afresh.
TEST_P(TinyHead, GuessesInAGeneratorAsItDoesByHand) {
  const LanguageModel model = guessable_model();
  const GenerationOptions options{.sampling = {.temperature = 3, .seed = 1}, .max_tokens = 60, .ignore_end = true};
  Generator generator(*ops, model, by_head);
  Tokens text = prompt_of(50);
  run(generator, text, {.sampling = options.sampling, .max_tokens = 1});
  const auto generation = generator.start(text, options);
  for (GenerationUsage before; generator.step(); before = generation->usage()) {
    const Tokens added = ids_of(*generation);
    HeadByHand by_hand(*ops, model.network);
    Tokens guesses;
    while (std::ssize(guesses) < generation->usage().drafted_tokens - before.drafted_tokens)
      guesses.push_back(by_hand.likeliest(guesses.empty() ? by_hand.read(text) : by_hand.go_on(guesses.back())));
    EXPECT_EQ(generation->usage().accepted_tokens - before.accepted_tokens, common_prefix(guesses, added));
    text.insert(text.end(), added.begin(), added.end());
  }
  EXPECT_GT(generation->usage().drafted_tokens, generation->usage().drafts);
  EXPECT_GT(generation->usage().accepted_tokens, 5);
}

TEST_P(TinyHead, LeavesGreedyTextsAsTheyAre) {
  const LanguageModel model = guessable_model();
  LanguageModel headless = model;
  headless.network.head.reset();
  const GenerationOptions options{.sampling = {.temperature = 0}, .max_tokens = 50, .ignore_end = true};
  by_head.context = 512;
  by_head.cache_tokens = 600;
  Generator guessing(*ops, model, by_head), plain(*ops, headless, by_head);
  std::vector<std::pair<Tokens, std::shared_ptr<Generation>>> texts;
  for (const int length : {380, 1, 90, 20, 45}) {
    const Tokens prompt = prompt_of(length);
    texts.emplace_back(prompt, guessing.start(prompt, options));
    if (length != 90) continue;
    while (guessing.step()) continue;
  }
  while (guessing.step()) continue;
  int accepted = 0, drafted = 0;
  for (const auto& [prompt, generation] : texts) {
    EXPECT_EQ(ids_of(*generation), ids_of(*run(plain, prompt, options)));
    accepted += generation->usage().accepted_tokens;
    drafted += generation->usage().drafted_tokens;
  }
  EXPECT_GT(accepted, 2);
  EXPECT_GT(drafted, accepted);
}

TEST_P(TinyHead, NeedNotHaveBeenThereWhenAStateWasSaved) {
  const LanguageModel model = guessable_model();
  LanguageModel headless{"", any_tokenizer(), {}, load_language_network(*ops, folder.path(), exact)};
  const Tokens prompt = prompt_of(60);
  const GenerationOptions options{.sampling = {.temperature = 0}, .max_tokens = 8, .ignore_end = true};
  for (const auto& [from, to] :
       {std::pair<const LanguageModel*, const LanguageModel*>{&model, &headless}, {&headless, &model}}) {
    Generator saving(*ops, *from, by_head), loading(*ops, *to, by_head), fresh(*ops, *to, by_head);
    run(saving, prompt, options);
    for (StateSaver saver(*ops, from->network, saving.prefixes(), 0, folder / "state", ""); saver.step();) continue;
    for (StateLoader loader(*ops, to->network, loading.prefixes(), 0, open_model_file(folder / "state"));
         loader.step();)
      continue;
    const auto generation = run(loading, prompt, options);
    EXPECT_GT(generation->usage().cached_tokens, 50);
    EXPECT_EQ(ids_of(*generation), ids_of(*run(fresh, prompt, options)));
  }
}

INSTANTIATE_TEST_SUITE_P(Recorded, TinyHead, testing::ValuesIn(case_names(heads())),
                         [](const auto& info) { return info.param; });

TEST(DraftVocabulary, IsReadFromGguf) {
  const std::vector<std::int64_t> tokens{3, 9, 40};
  const std::string bytes =
      gguf_file({}, {{"d2t", {static_cast<ElementType>(27), {3}, std::as_bytes(std::span(tokens))}}});
  EXPECT_EQ(parse_model_file(std::as_bytes(std::span(bytes)), "head").integers("d2t"), tokens);
}

}  // namespace
}  // namespace myna::test
