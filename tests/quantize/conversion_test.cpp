#include <algorithm>

#include "asr/whisper/checkpoint.h"
#include "blocks/block.h"
#include "llm/embedding/embedder.h"
#include "llm/models/tiny_models.h"
#include "ops/cpu/cpu_ops.h"
#include "quantize/evaluation/perplexity.h"
#include "quantize/model_writer.h"
#include "quantize/overwriting.h"
#include "quantize/quantization.h"
#include "quantize/speech_conversion.h"
#include "support/files.h"
#include "support/numbers.h"
#include "support/recorded.h"
#include "text/tokenizer/gguf_keys.h"
#include "text/tokenizer/named_pre_tokenizers.h"
#include "text/tokenizer/spec.h"
#include "tts/qwen/qwen_tts.h"
#include "tts/qwen/recorded_models.h"

namespace myna::test {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;

class Conversion : public ::testing::Test {
 protected:
  fs::path convert(const SourceModel& model, std::string_view mix, const std::string& name = "converted.gguf") {
    ThreadPool pool(1);
    const Container container = name.ends_with(".bin") ? Container::whisper_cpp : Container::gguf;
    write_model(model, choose_types(model, find_mix(mix), {.pure = true}), folder / name, pool,
                {.container = container});
    return folder / name;
  }

  static Tokenizer through_gguf(const fs::path& source, int size) {
    ModelFile file;
    for (const auto& [key, typed] : tokenizer_gguf_keys(source, size)) file.metadata[key] = typed.value;
    return Tokenizer::from_gguf(file);
  }

  void write_tiny_tokenizer(const std::string& more = "") const {
    write_file_atomically(folder / "tokenizer.json",
                          "{" + more + R"("pre_tokenizer": {"type": "ByteLevel", "add_prefix_space": false},
                                          "model": {"type": "BPE", "vocab": {"a": 0, "b": 1, "ab": 2}, "merges": ["a b"]}})");
  }

  std::unique_ptr<Ops> ops = make_cpu_ops({.threads = 1});
  TemporaryFolder folder;
};

// NOLINTNEXTLINE(misc-multiple-inheritance): GoogleTest's way to give a fixture a parameter.
class TinyConversion : public Conversion, public ::testing::WithParamInterface<std::string> {
 protected:
  SourceModel open_folder_case(const char* spelling) {
    options = write_folder_case(folder.path(), from_transformers()["cases"][GetParam()], spelling);
    write_tiny_tokenizer();
    return open_source_model(folder.path(), options.adapters);
  }

  // Against a record's logits, for as many tokens as the model's context holds.
  double error(const fs::path& path, const json& record) {
    const LanguageNetwork network = load_language_network(*ops, path, {Precision::f32, options.context});
    std::vector<int> tokens = from_transformers()["tokens"];
    tokens.resize(std::min<std::size_t>(tokens.size(), network.context_length));
    const std::vector<float> logits = every(from_transformers()["stride"], Text(*ops, network).feed(tokens));
    return relative_error(logits,
                          std::span<const float>(record["logits"].get<std::vector<float>>()).first(logits.size()));
  }

  LoadOptions options;
};

TEST_P(TinyConversion, KeepsTransformersLogits) {
  for (const char* spelling : {"old", "new"})
    EXPECT_LT(error(convert(open_folder_case(spelling), "F32"), from_transformers()["cases"][GetParam()]), 1e-4);
}

INSTANTIATE_TEST_SUITE_P(Tiny, TinyConversion, ::testing::ValuesIn(case_names(from_transformers())),
                         [](const auto& info) { return info.param; });

class CalibratedConversion : public TinyConversion {};

TEST_P(CalibratedConversion, CalibratesEveryMatrixAndKeepsItsPerplexity) {
  const SourceModel model = open_folder_case("new");
  std::string text;
  for (int i = 0; i < 200; ++i) text += i * i % 7 < 2 ? 'a' : 'b';
  QuantizeOptions quantizing{.mix = &find_mix("Q5_0"), .threads = 1};
  quantizing.calibration.read_data = [&] { return CalibrationData{.text = text}; };
  const Quantized result = quantize_model(model, folder / "rounded.gguf", quantizing);
  for (const SourceTensor& tensor : model.tensors) {
    const auto is = [&](std::string_view ending) { return tensor.name.ends_with(ending); };
    if (!tensor.is_roundable || is("token_embd.weight")) continue;
    if (is("attn_k_b.weight") || is("attn_v_b.weight")) continue;  // Loading works them out, so they have no origin.
    EXPECT_TRUE(result.importance.entries.contains(tensor.name)) << tensor.name;
  }

  const LanguageModel source = load_language_model(*ops, folder.path(), options);
  const LanguageModel rounded = load_language_model(*ops, folder / "rounded.gguf");
  const auto scores = evaluate(*ops, {&rounded, 1}, &source, text, {.chunk_tokens = 32}).front().comparison;
  const double divergence = scores ? scores->divergence.mean : 0;
  EXPECT_GT(divergence, 0);
  EXPECT_LT(divergence, 0.02);
}

INSTANTIATE_TEST_SUITE_P(Tiny, CalibratedConversion,
                         ::testing::Values("mamba", "mamba2", "granite4", "granite_hybrid", "lfm2_moe", "rwkv7",
                                           "deepseek_v3", "gemma4", "gemma4_moe", "gpt_oss", "llama4"),
                         [](const auto& info) { return info.param; });

class BesideLlamaCpp : public TinyConversion {
 protected:
  const json& record = from_llama_cpp()["cases"][GetParam()];
};

// It describes a dense Granite 4 as a hybrid with no Mamba layers, and lets a hybrid run past its trained context.
bool is_left_to_the_converter(std::string_view name, std::string_view key) {
  const bool is_of_hybrids =
      key.starts_with("granite.ssm.") || key.starts_with("granite.expert_") || key.ends_with("head_count_kv");
  return (name == "granite4" && is_of_hybrids) || key == "granitehybrid.context_length";
}

TEST_P(BesideLlamaCpp, HasItsConvertersTensorsAndSettings) {
  const SourceModel model = open_folder_case("new");
  EXPECT_THAT(model.warnings, ::testing::IsEmpty());
  EXPECT_EQ(model.tensors.size(), record["tensors"].size());
  for (const SourceTensor& tensor : model.tensors) {
    const json& recipe = record["tensors"].at(tensor.name);
    std::vector<std::int64_t> shape(recipe.begin() + 2, recipe.end());
    while (shape.size() > tensor.shape.size() && shape.front() == 1) shape.erase(shape.begin());  // As ggml sees it.
    EXPECT_EQ(tensor.shape, shape) << tensor.name;
  }
  const json settings = json::parse(record["metadata"].get<std::string>());
  for (const auto& [key, expected] : settings.items()) {
    if (key.starts_with("tokenizer.") || key.ends_with("full_attention_interval")) continue;  // Each layer is named.
    if (is_left_to_the_converter(GetParam(), key)) continue;
    ASSERT_TRUE(model.metadata.contains(key)) << key;
    const json found = std::visit([](const auto& value) { return json(value); }, model.metadata.at(key).value);
    if (expected.is_number_float()) {
      EXPECT_FLOAT_EQ(found, expected) << key;
    } else if (!key.ends_with("recurrent_layers")) {
      EXPECT_EQ(model.metadata.at(key).value, gguf_metadata({{key, expected}}).at(key)) << key;
    }
  }
}

TEST_P(BesideLlamaCpp, CopiesGgufAndMergesItsAdapters) {
  options = write_gguf_case(folder.path(), record);
  const bool has_gelu = GetParam().starts_with("gemma") || GetParam() == "gpt2";  // llama.cpp looks it up in float16.
  EXPECT_LT(error(convert(open_source_model(folder / "model.gguf", options.adapters), "F32"), record),
            has_gelu ? 2e-3 : 1e-4);
}

INSTANTIATE_TEST_SUITE_P(Tiny, BesideLlamaCpp, ::testing::ValuesIn(case_names(from_llama_cpp())),
                         [](const auto& info) { return info.param; });

TEST_F(Conversion, PairsTheChannelsOfLlamasJoinedProjections) {
  json record = from_transformers()["cases"]["llama"];
  json& tensors = record["tensors"];
  for (const char part : {'q', 'k', 'v'}) {
    for (const char* kind : {"weight", "bias"})
      tensors.erase(fmt::format("model.layers.0.self_attn.{}_proj.{}", part, kind));
  }
  tensors["model.layers.0.self_attn.qkv_proj.weight"] = {0, 0.2, 128, 64};
  tensors["model.layers.0.self_attn.qkv_proj.bias"] = {0, 0.5, 128};
  const LoadOptions options = write_folder_case(folder.path(), record, "new");
  write_tiny_tokenizer();
  const auto logits = [&](const fs::path& path) {
    const LanguageNetwork network = load_language_network(*ops, path, options);
    return Text(*ops, network).feed(std::array{5, 17, 40, 3, 81, 22});
  };
  EXPECT_LT(relative_error(logits(convert(open_source_model(folder.path()), "F32")), logits(folder.path())), 1e-4);
}

TEST_F(Conversion, MergesAPeftAdapterIntoGguf) {
  const LoadOptions options = write_folder_case(folder.path(), from_transformers()["cases"]["llama_lora"], "new");
  write_tiny_tokenizer();
  const fs::path base = convert(open_source_model(folder.path()), "F32", "base.gguf");
  EXPECT_TRUE(read_file(convert(open_source_model(base, options.adapters), "F32", "late.gguf"), 1 << 24) ==
              read_file(convert(open_source_model(folder.path(), options.adapters), "F32"), 1 << 24));
}

TEST_F(Conversion, ChecksTheAdapterOfALayerThatLoadingSkips) {
  json record = from_llama_cpp()["cases"]["qwen35"];
  json metadata = json::parse(record["metadata"].get<std::string>());
  metadata["qwen35.block_count"] = 4;
  metadata["qwen35.nextn_predict_layers"] = 1;
  record["metadata"] = metadata.dump();
  record["tensors"]["blk.3.ffn_up.weight"] = {0, 0.5, 96, 64};
  json& adapter = record["adapters"][0];
  adapter["metadata"] = R"({"general.architecture": "qwen35", "adapter.type": "lora"})";
  adapter["scale"] = 1;
  const auto open_with = [&](const std::string& factor, int rows, int columns) {
    adapter["tensors"]["blk.3.ffn_up.weight." + factor] = {0, 0.5, rows, columns};
    open_source_model(folder / "model.gguf", write_gguf_case(folder.path(), record).adapters);
  };
  EXPECT_ERROR(open_with("lora_a", 2, 64), "has no lora_b");
  EXPECT_ERROR(open_with("lora_b", 3, 3), "differ in rank");
  EXPECT_ERROR(open_with("lora_b", 4, 2), "gives 4 rows");
  EXPECT_NO_THROW(open_with("lora_b", 96, 2));
}

TEST_F(Conversion, RefusesWhatGgufCannotHoldAndWhatDoesNotLoad) {
  const json& record = from_transformers()["cases"]["llama"];
  const auto open_with = [&](const char* key, const json& value) {
    json config = json::parse(record["configs"]["new"].get<std::string>());
    config[key] = value;
    write_file_atomically(folder / "config.json", config.dump());
    open_source_model(folder.path());
  };
  write_folder_case(folder.path(), record, "new");
  write_tiny_tokenizer();
  EXPECT_ERROR(open_with("hidden_act", "relu"), "GGUF cannot hold this value of hidden_act");
  EXPECT_ERROR(open_with("num_hidden_layers", 3), "is missing");
  EXPECT_ERROR(open_with("head_dim", 32), "expected [128, 64]");
  write_tiny_tokenizer(R"("normalizer": {"type": "Lowercase"},)");
  EXPECT_ERROR(open_with("hidden_act", "silu"), "GGUF cannot hold its tokenizer's normalizer");
}

TEST_F(Conversion, CutsTheContextToAWindowUnlessYarnWouldUndoThat) {
  const json& record = from_transformers()["cases"]["qwen2"];
  write_folder_case(folder.path(), record, "old");
  write_tiny_tokenizer();
  json config = json::parse(record["configs"]["old"].get<std::string>());
  config.update({{"use_sliding_window", true}, {"sliding_window", 8}, {"max_window_layers", 1}});
  config["rope_scaling"] = nullptr;
  const auto converted_context = [&] {
    write_file_atomically(folder / "config.json", config.dump());
    return load_language_network(*ops, convert(open_source_model(folder.path()), "F32"), {}).context_length;
  };
  EXPECT_EQ(converted_context(), 8);
  config["rope_scaling"] = {{"type", "yarn"}, {"factor", 4.0}};
  EXPECT_ERROR(converted_context(), "sliding_window beside YaRN");
}

TEST_F(Conversion, WarnsOfCalibrationThatItSkips) {
  write_folder_case(folder.path(), from_transformers()["cases"]["llama"], "new");
  write_tiny_tokenizer();
  std::string warnings;
  QuantizeOptions options{.mix = &find_mix("F16"), .threads = 1};
  options.calibration.read_data = [] { return CalibrationData(); };
  options.on_warning = [&](std::string_view line) { warnings += line; };
  quantize_model(open_source_model(folder.path()), folder / "model.gguf", options);
  EXPECT_THAT(warnings, ::testing::HasSubstr("calibration is skipped"));
}

TEST_F(Conversion, KeepsTheRecommendedSampling) {
  write_folder_case(folder.path(), from_transformers()["cases"]["llama"], "new");
  write_tiny_tokenizer();
  write_file_atomically(folder / "generation_config.json",
                        R"({"temperature": 0.25, "top_k": 7, "top_p": 0.5, "repetition_penalty": 1.5})");
  const LanguageModel model = load_language_model(*ops, convert(open_source_model(folder.path()), "F16"));
  const SamplingOptions& sampling = model.sampling;
  EXPECT_EQ(std::tuple(sampling.repetition_penalty, sampling.penalty_window),
            std::tuple(1.5F, model.network.context_length));
  EXPECT_EQ(std::tuple(sampling.temperature, sampling.top_k, sampling.top_p), std::tuple(0.25F, 7, 0.5F));
}

TEST_F(Conversion, KeepsWhatAModelLeavesUnsaidAboutSampling) {
  write_folder_case(folder.path(), from_transformers()["cases"]["llama"], "new");
  write_tiny_tokenizer();
  const auto sampling_of = [&](const std::filesystem::path& path) {
    const SamplingOptions sampling = load_language_model(*ops, path).sampling;
    return std::tuple(sampling.temperature, sampling.top_k, sampling.top_p, sampling.min_p);
  };
  for (const char* config :
       {"{}", R"({"temperature": 1})", R"({"top_p": 1})", R"({"top_k": 40, "temperature": 0.8})"}) {
    write_file_atomically(folder / "generation_config.json", config);
    EXPECT_EQ(sampling_of(convert(open_source_model(folder.path()), "F16")), sampling_of(folder.path())) << config;
  }
}

TEST(PreTokenizerNames, AreFoundFromThePatterns) {
  for (const char* name :
       {"default", "gpt-2", "smollm", "falcon", "llama-bpe", "dbrx", "minicpm5", "qwen2", "qwen35", "seed-coder",
        "gpt-4o", "tekken", "bloom", "viking", "deepseek-llm", "deepseek-coder", "deepseek-v3"}) {
    const NamedPreTokenizer known = *find_pre_tokenizer(name);
    EXPECT_EQ(name_of_pre_tokenizer({.patterns = known.patterns, .prefers_whole_words = known.prefers_whole_words}),
              name);
  }
  EXPECT_EQ(name_of_pre_tokenizer({.patterns = {R"(\w+)"}}), std::nullopt);
}

TEST(PreTokenizerNames, AreThoseOfLlamaCppsConverter) {
  for (const auto& [name, token] : {std::pair{"glm4", "[gMASK]"},
                                    {"llama4", "<|header_start|>"},
                                    {"command-r", "<|START_OF_TURN_TOKEN|>"},
                                    {"lfm2", "<|tool_call_start|>"},
                                    {"exaone4", "[|endofturn|]"},
                                    {"refact", "<|start_of_role|>"},
                                    {"dbrx", "<|start_of_role|>"},
                                    {"olmo", "<|padding|>"},
                                    {"tiny_aya", "<|START_OF_TURN_TOKEN|>"}}) {
    const NamedPreTokenizer known = *find_pre_tokenizer(name);
    EXPECT_EQ(
        name_of_pre_tokenizer(
            {.added = {{token, 0}}, .patterns = known.patterns, .prefers_whole_words = known.prefers_whole_words}),
        name);
  }
}

TEST_F(Conversion, KeepsTrainedTokenizers) {
  const std::string text =
      "It's 1984: naïve cafés  sell 12345 crêpes 🙂\n\n<|im_start|>中文<|endoftext|> [SEP] unbelievably";
  // GPT-2 comes last, since tests/models.txt does not pull it and a skip ends the test.
  for (const char* name :
       {"HuggingFaceTB/SmolLM2-135M-Instruct", "sentence-transformers/all-MiniLM-L6-v2", "openai-community/gpt2"}) {
    SKIP_WITHOUT(trained_path(name) / "tokenizer.json");
    const Tokenizer original = Tokenizer::from_folder(trained_path(name));
    const Tokenizer converted = through_gguf(trained_path(name), original.size() + 5);
    EXPECT_EQ(converted.encode(text, {true, true}), original.encode(text, {true, true})) << name;
    EXPECT_TRUE(std::ranges::equal(converted.pieces().first(original.size()), original.pieces())) << name;
    EXPECT_EQ(converted.chat_template(false), original.chat_template(false)) << name;
  }
}

TEST_F(Conversion, KeepsNormalisationAndTheFlagsOfAddedTokens) {
  const json& record = recorded("tokenizers.json");
  for (const char* style : {"smollm", "qwen", "bert"}) {
    write_file_atomically(folder / "tokenizer.json", record["styles"][style]["file"].get<std::string>());
    const Tokenizer converted = through_gguf(folder.path(), Tokenizer::from_folder(folder.path()).size());
    for (std::size_t i = 0; i < record["texts"].size(); ++i) {
      const std::string text = record["texts"][i];
      EXPECT_EQ(json(converted.encode(text, {true, true})), record["styles"][style]["special"][i]) << style << text;
    }
  }

  // GPT-2's pattern implies no normalisation, so only Myna's own key can say that there is some.
  write_tiny_tokenizer(R"("normalizer": {"type": "NFC"},)");
  EXPECT_THAT(through_gguf(folder.path(), 3).encode("ba\u0301"), ::testing::ElementsAre(1));
}

TEST_F(Conversion, TurnsSentencePieceMergesIntoScores) {
  write_file_atomically(folder / "tokenizer.json", R"({
    "added_tokens": [{"id": 0, "content": "<unk>", "special": true}],
    "normalizer": {"type": "Sequence", "normalizers": [{"type": "Prepend", "prepend": "▁"},
                                                       {"type": "Replace", "pattern": {"String": " "}, "content": "▁"}]},
    "model": {"type": "BPE", "unk_token": "<unk>", "byte_fallback": true, "merges": ["b a", "▁ a", "a b", "▁a ba"],
              "vocab": {"<unk>": 0, "<0x0A>": 1, "▁": 2, "a": 3, "b": 4, "ab": 5, "▁a": 6, "ba": 7, "▁aba": 8}}})");
  const Tokenizer original = Tokenizer::from_folder(folder.path()), converted = through_gguf(folder.path(), 9);
  std::mt19937 random(1);
  for (int round = 0; round < 200; ++round) {
    std::string text(random_int(random, 0, 12), ' ');
    for (char& letter : text) letter = "aabb \n"[random() % 6];
    EXPECT_EQ(converted.encode(text, {.add_special = true}), original.encode(text, {.add_special = true})) << text;
  }
}

TEST_F(Conversion, KeepsAnEmbeddersVectorsAndARerankersScores) {
  const std::vector<std::string> texts{"A man is eating food.", "Ünusual wörds"};
  for (const char* name : {"sentence-transformers/all-MiniLM-L6-v2", "cross-encoder/ms-marco-MiniLM-L6-v2"}) {
    SKIP_WITHOUT(trained_path(name) / "model.safetensors");
    const Embedder original(*ops, trained_path(name), Precision::f32);
    const Embedder converted(*ops, convert(open_source_model(trained_path(name)), "F32"), Precision::f32);
    EXPECT_EQ(converted.max_tokens(), original.max_tokens());
    if (original.is_reranker()) {
      EXPECT_EQ(converted.rerank("food", texts)[0].score, original.rerank("food", texts)[0].score);
    } else {
      EXPECT_EQ(converted.embed(texts)[1].values, original.embed(texts)[1].values);
    }
  }
}

TEST_F(Conversion, KeepsWhisperThroughGgufAndWhisperCpp) {
  const fs::path source = trained_path("openai/whisper-tiny");
  SKIP_WITHOUT(source / "model.safetensors");
  const fs::path gguf = convert(open_source_model(source), "F32");
  const WhisperCheckpoint original(source), as_gguf(gguf), as_bin(convert(open_source_model(gguf), "F16", "tiny.bin"));
  for (const WhisperCheckpoint* converted : {&as_gguf, &as_bin}) {
    EXPECT_TRUE(converted->gguf_metadata() == original.gguf_metadata());
    EXPECT_TRUE(converted->read_tokens() == original.read_tokens());
    ASSERT_EQ(converted->file.tensors.size(), 167);
    EXPECT_THAT(converted->file.tensors.at("encoder.conv1.bias").shape, ::testing::ElementsAre(384, 1));
    for (const auto& [name, tensor] : original.file.tensors)
      EXPECT_LT(
          relative_error(decode_values(converted->file.tensors.at(whisper_tensor_name(name))), decode_values(tensor)),
          1e-3);
  }

  EXPECT_EQ(as_bin.file.tensors.at("encoder.conv1.weight").type, ElementType::f16);  // As whisper.cpp demands.

  SourceModel changed = open_source_model(gguf);
  changed.metadata["whisper.alignment_heads"] = GgufValue::integers({7});
  const WhisperConfig config = WhisperCheckpoint(convert(changed, "F16", "changed.gguf")).config;
  EXPECT_THAT(config.alignment_heads, ::testing::ElementsAre(::testing::FieldsAre(1, 1)));
  changed.metadata["whisper.alignment_heads"] = GgufValue::integers({24});
  EXPECT_ERROR(WhisperCheckpoint(convert(changed, "F16", "changed.gguf")), "not among its 24 heads");
}

TEST_F(Conversion, KeepsQwensCodesAndRoundsOnlyItsLayers) {
  const QwenModelRecord& model = tiny_qwen().models.at("custom_voice");
  const SourceModel source = open_source_model(model.path);
  const QwenTalker talker(convert(source, "F32"));
  EXPECT_EQ(talker.generate(talker.greedy(model.cases.front(), model.most_frames)), model.cases.front().codes);

  const ModelFile rounded = open_model_file(convert(source, "Q8_0", "rounded.gguf"));
  EXPECT_EQ(rounded.tensors.at("talker.blk.0.attn_q.weight").type, ElementType::q8_0);
  EXPECT_EQ(rounded.tensors.at("talker.codec_head.weight").type, ElementType::f16);
  convert(open_source_model(codec_file_of(model.path)), "F16", "tokenizer.gguf");
  EXPECT_NO_THROW(load_qwen_tts(*ops, folder / "rounded.gguf", Precision::int8));
}

TEST_F(Conversion, QwensFileIsReplacedOnlyOnceItsCodecIsWritten) {
  const SourceModel source = open_source_model(tiny_qwen().models.at("custom_voice").path);
  const fs::path output = folder / "model.gguf";
  write_file_atomically(output, "earlier");
  const auto fail_at_codec = [](QuantizeStage stage, double /*fraction*/, std::string_view /*detail*/) {
    require(stage != QuantizeStage::writing_codec, "the disk is full");
  };
  EXPECT_ERROR(quantize_model(source, output, {.mix = &find_mix("Q8_0"), .on_progress = fail_at_codec}), "is full");
  EXPECT_EQ(read_file(output, 1 << 28), "earlier");

  const Quantized written = quantize_model(source, output, {.mix = &find_mix("Q8_0")});
  EXPECT_NO_THROW(load_qwen_tts(*ops, output, Precision::int8));
  EXPECT_ERROR(quantize_model(source, written.codec_path, {}), "the codec's name");
}

TEST_F(Conversion, KeepsOnlyTheModelsOwnCodecBesideIt) {
  const SourceModel source = open_source_model(tiny_qwen().models.at("custom_voice").path);
  const QuantizeOptions options{.mix = &find_mix("Q8_0")};
  const fs::path codec = quantize_model(source, folder / "first.gguf", options).codec_path;
  EXPECT_FALSE(quantize_model(source, folder / "second.gguf", options).codec);

  SourceModel tuned = open_source_model(codec_file_of(source.path));
  tuned.tensors.back() = changed_values(tuned.tensors.back(), [](float value) { return value * 1.01F; });
  fs::rename(convert(tuned, "F16", "tuned.gguf"), codec);
  EXPECT_ERROR(quantize_model(source, folder / "third.gguf", options), "is not the codec of");
  write_file_atomically(codec, "damaged");
  EXPECT_ERROR(quantize_model(source, folder / "third.gguf", options), "is not the codec of");
  EXPECT_FALSE(fs::exists(folder / "third.gguf"));
}

TEST_F(Conversion, KeepsTheFilesThatAModelReadsBesideIt) {
  const fs::path original = tiny_qwen().models.at("custom_voice").path;
  const fs::path model = convert(open_source_model(original), "F32");
  const fs::path codec = convert(open_source_model(codec_file_of(original)), "F16", "tokenizer.gguf");
  EXPECT_ERROR(quantize_model(open_source_model(model), codec, {}), "is an input");

  const std::array inputs{folder / "model.safetensors"};
  write_file_atomically(folder / "config.json", "{}");
  EXPECT_TRUE(would_overwrite(inputs, folder / "config.json"));
  EXPECT_FALSE(would_overwrite(inputs, model));
}

TEST_F(Conversion, ChecksEachOfQwensNetworks) {
  const auto open_without = [&](const fs::path& part, const std::string& name) {
    write_tiny_qwen(folder.path(), "base");
    const fs::path file = folder.path() / part / "model.safetensors";
    std::string bytes = read_file(file, 1 << 28);
    bytes.at(bytes.find('"' + name) + name.size()) = '?';
    write_file_atomically(file, bytes);
    open_source_model(folder.path() / part);
  };
  EXPECT_ERROR(open_without("", "talker.model.layers.0.mlp.up_proj.weight"), "is missing");
  EXPECT_ERROR(open_without("", "speaker_encoder.fc.weight"), "is missing");
  EXPECT_ERROR(open_without("speech_tokenizer", "decoder.pre_conv.conv.weight"), "is missing");
  EXPECT_ERROR(open_without("speech_tokenizer", "encoder.downsample.conv.weight"), "is missing");
  write_tiny_qwen(folder.path(), "base");
  EXPECT_NO_THROW(open_source_model(folder.path()));
}

}  // namespace
}  // namespace myna::test
