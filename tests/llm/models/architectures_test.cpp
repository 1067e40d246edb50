#include <algorithm>
#include <cmath>
#include <ranges>

#include "core/files.h"
#include "support/files.h"
#include "support/numbers.h"
#include "support/pytorch_writer.h"
#include "support/test_ops.h"
#include "tiny_models.h"

namespace myna::test {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;

std::string case_name(const ::testing::TestParamInfo<std::string>& info) { return info.param; }

class TinyModel : public ::testing::TestWithParam<std::string> {
 protected:
  // Against a record's logits. The tokens are fed in chunks of these sizes, and then all that are left.
  double error(const fs::path& path, const LoadOptions& options, const json& record, std::vector<int> chunks = {}) {
    const LanguageNetwork network = load_language_network(*ops, path, options);
    const std::vector<int> tokens = from_transformers()["tokens"];
    chunks.push_back(static_cast<int>(tokens.size()));
    Text text(*ops, network);
    std::vector<float> logits;
    std::span<const int> rest = tokens;
    for (const std::size_t size : chunks) {
      const auto chunk = rest.first(std::min(size, rest.size()));
      std::ranges::copy(text.feed(chunk), std::back_inserter(logits));
      rest = rest.subspan(chunk.size());
    }
    logits = every(from_transformers()["stride"], logits);
    const std::vector<float> expected = record["logits"];
    for (int i = 0; i < outliers; ++i) {
      const auto miss = [&](std::size_t at) { return std::abs(logits.at(at) - expected[at]); };
      const std::size_t worst = std::ranges::max(std::views::iota(std::size_t{0}, expected.size()), {}, miss);
      logits[worst] = expected[worst];
    }
    const double found = relative_error(logits, expected);
    RecordProperty("error", fmt::format("{:.2g}", found));
    return found;
  }

  std::unique_ptr<Ops> ops = make_test_ops(2);
  TemporaryFolder folder;
  int outliers = 0;  // So many of the record's logits, the furthest off, are no part of the error.
};

class FromSafetensors : public TinyModel {
 protected:
  const json& record = from_transformers()["cases"][GetParam()];
};

TEST_P(FromSafetensors, MatchesTransformers) {
  EXPECT_LT(error(folder.path(), write_folder_case(folder.path(), record, "new"), record), 1e-4);
}

TEST_P(FromSafetensors, MatchesFromPyTorchsFileToo) {
  const LoadOptions options = write_folder_case(folder.path(), record, "new");
  const ModelFile source = open_model_file(folder.path());
  NamedTensors tensors = source.tensors;
  for (const auto& [name, tensor] : source.tensors) {  // PyTorch also lists a tied output layer.
    if (tensors.contains("language_model.lm_head.weight")) break;
    if (name.ends_with("embed_tokens.weight") || name.ends_with("wte.weight"))
      tensors.emplace("lm_head.weight", tensor);
  }
  write_file_atomically(folder / "pytorch_model.bin", pytorch::file(tensors));
  fs::remove(folder / "model.safetensors");
  EXPECT_LT(error(folder.path(), options, record), 1e-4);
}

TEST_P(FromSafetensors, MatchesInUnevenChunksWithTheOlderConfig) {
  EXPECT_LT(error(folder.path(), write_folder_case(folder.path(), record, "old"), record, {1, 2, 14, 1, 1, 9}), 1e-4);
}

// The first pass wants no row. The second wants two of one text, none of another, and one of a third.
TEST_P(FromSafetensors, WantedRowsNeedNoOthersAfterTheLastState) {
  const LoadOptions options = write_folder_case(folder.path(), record, "new");
  const LanguageNetwork network = load_language_network(*ops, folder.path(), options);
  const std::vector<int> tokens = from_transformers()["tokens"];
  const std::vector<int> wanted{2, 3, 12};
  const auto logits = [&](bool skips) {
    std::vector states(3, SequenceState(*ops, network.stack.state, {.tokens = 256, .sequences = 3}));
    const auto pass = [&](std::initializer_list<int> lengths, std::span<const int> rows) {
      StackBatch batch;
      for (int text = 0; const int length : lengths) batch.add(*ops, states[text++], length);
      return network(*ops, batch, std::span(tokens).first(batch.rows()),
                     skips ? StackTaps{.wanted_rows = rows} : StackTaps());
    };
    pass({17}, {});
    const Tensor hidden = pass({4, 6, 3}, wanted);
    return ops->download(
        network.logits(*ops, skips ? hidden.slice_rows(0, 3) : ops->gather_rows(hidden, ops->upload_table(wanted))));
  };
  EXPECT_EQ(logits(true), logits(false));
}

TEST_P(FromSafetensors, StaysCloseInHalfPrecision) {
  LoadOptions options = write_folder_case(folder.path(), record, "new");
  options.precision = Precision::f16;
  // Rounding can swap two experts that score almost alike, which changes all logits of that token. A GPU rounds more,
  // and so may do that in an early layer, which also changes the tokens that follow.
  const bool has_experts = record["configs"]["old"].get<std::string>().find("experts") != std::string::npos;
  if (has_experts) outliers = 8;
  const bool may_swap_early = has_experts && ops->device().prefers_f16;
  EXPECT_LT(error(folder.path(), options, record), may_swap_early ? 0.1 : 2e-2);
}

TEST_P(FromSafetensors, MatchesAfterLlamaCppsConverter) {
  const fs::path converted = converted_path(GetParam());
  SKIP_WITHOUT(converted / "model.gguf");
  const LoadOptions with_peft = write_folder_case(folder.path(), record, "new");
  LoadOptions with_gguf = with_peft;
  for (AdapterFile& adapter : with_gguf.adapters) adapter.path = converted / adapter.path.filename().concat(".gguf");
  EXPECT_LT(error(converted / "model.gguf", with_gguf, record, {5, 1}), 1e-4);

  if (GetParam() == "qwen35_lora") {
    EXPECT_ERROR(error(converted / "model.gguf", with_peft, record), "an adapter must be in the same format");
  } else if (!with_peft.adapters.empty()) {
    EXPECT_LT(error(converted / "model.gguf", with_peft, record), 1e-4);
    EXPECT_LT(error(folder.path(), with_gguf, record), 1e-4);
  }
}

INSTANTIATE_TEST_SUITE_P(Tiny, FromSafetensors, ::testing::ValuesIn(case_names(from_transformers())), case_name);

// The recorded text is too short for a window to free any page.
TEST(LongText, HasTheSameLogitsAfterWindowsForgetItsStart) {
  const std::unique_ptr<Ops> ops = make_test_ops(1);
  std::vector<int> tokens(450);
  for (int i = 0; i < std::ssize(tokens); ++i) tokens[i] = i * i % 89;
  for (const char* name : {"gemma4", "gpt_oss", "llama4_chunks"}) {
    const TemporaryFolder folder;
    const LoadOptions options = write_folder_case(folder.path(), from_transformers()["cases"][name], "new");
    const LanguageNetwork network = load_language_network(*ops, folder.path(), options);
    Text text(*ops, network, CacheType::f32, 512);
    std::vector<float> logits;
    for (std::span rest = tokens; !rest.empty(); rest = rest.subspan(50))
      std::ranges::copy(text.feed(rest.first(50)), std::back_inserter(logits));
    EXPECT_LT(relative_error(logits, Text(*ops, network, CacheType::f32, 512).feed(tokens)), 1e-4) << name;
  }
}

class FromGguf : public TinyModel {};

TEST_P(FromGguf, MatchesLlamaCpp) {
  const json& record = from_llama_cpp()["cases"][GetParam()];
  const bool has_gelu = GetParam().starts_with("gemma") || GetParam() == "gpt2";  // llama.cpp looks it up in float16.
  EXPECT_LT(error(folder / "model.gguf", write_gguf_case(folder.path(), record), record, {3, 1, 17}),
            has_gelu ? 2e-3 : 1e-4);
}

INSTANTIATE_TEST_SUITE_P(Tiny, FromGguf, ::testing::ValuesIn(case_names(from_llama_cpp())), case_name);

class TrainedModel : public ::testing::TestWithParam<std::string> {
 protected:
  void SetUp() override { SKIP_WITHOUT(path / "model.safetensors"); }

  struct Agreement {
    double logit_error = 0;  // After the prompt.
    int same_tokens = 0;     // Of the recorded text's, each given those before it.
  };

  Agreement compare(Precision precision, CacheType cache_type) {
    const LanguageModel model = load_language_model(*ops, path, {.precision = precision});
    EXPECT_EQ(model.network.stack.has_outlying_keys, GetParam().ends_with("gpt2"));
    Text text(*ops, model.network, cache_type);
    std::vector<float> logits =
        text.feed(model.tokenizer.encode(record["prompt"].get<std::string>(), {.parse_special = true}));
    logits.erase(logits.begin(), logits.end() - model.network.vocabulary_size());
    Agreement agreement{relative_error(every(record["stride"], logits), record["logits"].get<std::vector<float>>())};
    for (const int token : record["greedy"]) {
      agreement.same_tokens += std::ranges::max_element(logits) - logits.begin() == token;
      logits = text.feed({&token, 1});
    }
    RecordProperty("error", fmt::format("{:.2g}", agreement.logit_error));
    RecordProperty("same_tokens", agreement.same_tokens);
    return agreement;
  }

  std::unique_ptr<Ops> ops = make_test_ops(0);
  fs::path path = trained_path(GetParam());
  const json& record = from_transformers()["trained"][GetParam()];
};

TEST_P(TrainedModel, GivesTransformersGreedyTokens) {
  const Agreement agreement = compare(Precision::f32, CacheType::f32);
  EXPECT_LT(agreement.logit_error, 1e-4);
  EXPECT_EQ(agreement.same_tokens, record["greedy"].size());
}

TEST_P(TrainedModel, StaysCloseInInt8) {
  const Agreement agreement = compare(Precision::int8, CacheType::k12v8);
  EXPECT_LT(agreement.logit_error, 0.1);
  EXPECT_GE(agreement.same_tokens, record["greedy"].size() * 7 / 8);
}

// The mean over rows of `columns` logits.
double mean_kl_divergence(std::span<const float> exact, std::span<const float> rounded, std::size_t columns) {
  const auto log_total = [](std::span<const float> row) {
    const float peak = std::ranges::max(row);
    double total = 0;
    for (const float logit : row) total += std::exp(logit - peak);
    return peak + std::log(total);
  };
  double sum = 0;
  for (std::size_t first = 0; first < exact.size(); first += columns) {
    const double exact_total = log_total(exact.subspan(first, columns));
    const double rounded_total = log_total(rounded.subspan(first, columns));
    for (std::size_t i = first; i < first + columns; ++i)
      sum += std::exp(exact[i] - exact_total) * (exact[i] - exact_total - rounded[i] + rounded_total);
  }
  return sum * static_cast<double>(columns) / static_cast<double>(exact.size());
}

TEST_P(TrainedModel, TheDefaultCacheCostsFarLessThanInt8Weights) {
  if (ops->device().prefers_f16) GTEST_SKIP() << "a GPU holds the default cache in F16";
  SKIP_WITHOUT(shared_path("text/wiki.test.raw"));
  constexpr int kTokens = 1000;
  constexpr int kScored = 200;
  const LanguageModel exact = load_language_model(*ops, path, {.precision = Precision::f32});
  const std::vector<int> tokens =
      exact.tokenizer.encode(read_file(shared_path("text/wiki.test.raw"), 1 << 24).substr(0, 6000));
  const auto last_logits = [&](const LanguageModel& model, CacheType type) {
    Text text(*ops, model.network, type, kTokens);
    for (int first = 0; first < kTokens - kScored; first += kScored) text.feed({&tokens.at(first), kScored});
    return text.feed({&tokens.at(kTokens - kScored), kScored});
  };
  const std::vector<float> expected = last_logits(exact, CacheType::f32);
  const auto divergence = [&](const char* name, const LanguageModel& model, CacheType type) {
    const double value = mean_kl_divergence(expected, last_logits(model, type), model.network.vocabulary_size());
    RecordProperty(name, fmt::format("{:.2g}", value));
    return value;
  };

  const double cost = divergence("k12v8", exact, CacheType::k12v8);
  EXPECT_LT(cost, 1e-4);
  EXPECT_LT(cost, divergence("int8_cache", exact, CacheType::int8) / 4);
  EXPECT_LT(
      cost,
      divergence("int8_weights", load_language_model(*ops, path, {.precision = Precision::int8}), CacheType::f32) / 10);
}

std::string short_name(const ::testing::TestParamInfo<std::string>& info) {
  return std::array{"smollm2", "gpt2", "granite4"}.at(info.index);
}

INSTANTIATE_TEST_SUITE_P(Cached, TrainedModel,
                         ::testing::Values("HuggingFaceTB/SmolLM2-135M-Instruct", "openai-community/gpt2",
                                           "ibm-granite/granite-4.0-350m"),
                         short_name);

}  // namespace
}  // namespace myna::test
