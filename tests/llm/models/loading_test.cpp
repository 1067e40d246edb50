#include <cmath>

#include "core/files.h"
#include "llm/models/architectures/architectures.h"
#include "llm/models/description.h"
#include "ops/cpu/cpu_ops.h"
#include "support/files.h"
#include "support/formula_tensors.h"
#include "support/model_writers.h"
#include "support/recorded.h"
#include "tiny_models.h"

namespace myna::test {
namespace {

using nlohmann::json;
using ::testing::Contains;
using ::testing::FieldsAre;

json parsed(const json& text) { return json::parse(text.get<std::string>()); }

void patch(json& text, const json& changes) {
  json value = parsed(text);
  value.update(changes);
  text = value.dump();
}

json folder_case(const std::string& name, const json& changes = json::object()) {
  json record = recorded("language_models.json")["cases"][name];
  patch(record["configs"]["old"], changes);
  return record;
}

json gguf_case(const std::string& name, const json& changes = json::object()) {
  json record = recorded("gguf_models.json")["cases"][name];
  patch(record["metadata"], changes);
  return record;
}

// The tiny models have 96 rows of embedding. Tokens past `ordinary` are control tokens.
json tokenizer_keys(int ordinary, int control) {
  json keys{{"tokenizer.ggml.model", "bert"}};
  for (int id = 0; id < ordinary + control; ++id) {
    keys["tokenizer.ggml.tokens"].push_back(id == 0 ? "[UNK]" : fmt::format("t{}", id));
    keys["tokenizer.ggml.token_type"].push_back(id < ordinary ? 1 : 3);
  }
  for (const char* kind : {"unknown", "bos", "seperator"}) keys[fmt::format("tokenizer.ggml.{}_token_id", kind)] = 0;
  return keys;
}

class Loading : public ::testing::Test {
 protected:
  LanguageNetwork load(const json& record) {
    if (record.contains("metadata")) return load_language_network(*ops, gguf, write_gguf_case(folder.path(), record));
    return load_language_network(*ops, folder.path(), write_folder_case(folder.path(), record, "old"));
  }

  LanguageModel load_with_tokenizer(const json& record) {
    return load_language_model(*ops, gguf, write_gguf_case(folder.path(), record));
  }

  std::vector<float> first_logits(const LanguageNetwork& network) const {
    return Text(*ops, network).feed(std::array{5, 17, 40, 3, 81, 22});
  }

  std::unique_ptr<Ops> ops = make_cpu_ops({.threads = 1});
  TemporaryFolder folder;
  std::filesystem::path gguf = folder / "model.gguf";
};

TEST_F(Loading, RefusesAnUnknownArchitectureByName) {
  EXPECT_ERROR(load(folder_case("llama", {{"model_type", "jamba"}})),
               "has the architecture \"jamba\", expected one of");
  EXPECT_ERROR(load(gguf_case("llama", {{"general.architecture", "rwkv6"}})), "has the architecture \"rwkv6\"");
}

TEST_F(Loading, RefusesSettingsThatWouldChangeTheResult) {
  const std::vector<std::pair<json, std::string>> cases{
      {folder_case("llama", {{"rope_scaling", {{"type", "dynamic"}, {"factor", 2}}}}), "type is \"dynamic\""},
      {folder_case("llama", {{"hidden_act", "xielu"}}), "hidden_act is \"xielu\""},
      {folder_case("llama", {{"partial_rotary_factor", 0.5}}), "RoPE turns 8 channels of a head, expected all 16"},
      {folder_case("llama", {{"quantization_config", {{"quant_method", "awq"}}}}), "quantized weights only from GGUF"},
      {folder_case("qwen3", {{"layer_types", {"full_attention", "chunked_attention"}}}), "layer_types is"},
      {folder_case("gemma3", {{"final_logit_softcapping", 30.0}}), "final_logit_softcapping is 30"},
      {folder_case("gemma3", {{"use_bidirectional_attention", true}}), "use_bidirectional_attention"},
      {folder_case("gpt2", {{"scale_attn_by_inverse_layer_idx", true}}), "scale_attn_by_inverse_layer_idx"},
      {folder_case("gpt_oss", {{"swiglu_limit", 5.0}}), "swiglu_limit is 5"},
      {folder_case("gpt_oss", {{"rope_scaling", nullptr}}), "rope_parameters is missing"},
      {folder_case("gemma4_moe", {{"use_bidirectional_attention", "all"}}), "use_bidirectional_attention is"},
      {folder_case("gemma4_moe", {{"num_kv_shared_layers", 1}}), "a layer of each kind to have keys of its own"},
      {folder_case("deepseek_v3", {{"scoring_func", "sqrtsoftplus"}}), "scoring_func is \"sqrtsoftplus\""},
      {folder_case("deepseek_v3", {{"n_group", 4}}), "n_group is 4, expected equal groups"},
      {folder_case("llama4", {{"num_experts_per_tok", 2}}), "num_experts_per_tok is 2"},
      {gguf_case("deepseek_v3", {{"deepseek2.attention.temperature_scale", 0.5}}), "temperature_scale is 0.5"},
      {gguf_case("llama_yarn", {{"llama.rope.scaling.yarn_log_multiplier", 0.5}}), "yarn_log_multiplier is 0.5"},
      {gguf_case("qwen3", {{"qwen3.attention.causal", false}}), "attention.causal is 0"},
      {gguf_case("qwen3_moe", {{"qwen3moe.expert_gating_func", 2}}), "expert_gating_func is 2"},
      {folder_case("mamba2", {{"time_step_limit", {0.0, 100.0}}}), "time_step_limit is"},
      {folder_case("mamba2", {{"time_step_limit", {0.5, {{"__float__", "Infinity"}}}}}), "time_step_limit.0 is 0.5"},
      {folder_case("mamba2", {{"n_groups", 3}}), "cannot form 8 equal heads in 3 equal groups"},
      {folder_case("granite4", {{"hidden_act", "gelu"}}), "hidden_act is \"gelu\""},
      {folder_case("granite", {{"residual_multiplier", 0}}), "residual_multiplier is 0"},
      {folder_case("rwkv7", {{"head_dim", 48}}), "expected a divisor of the width, 128"},
  };
  for (const auto& refused : cases) EXPECT_ERROR(load(refused.first), refused.second);
}

TEST_F(Loading, RefusesTensorsThatDisagreeWithTheSettings) {
  EXPECT_ERROR(load(folder_case("llama", {{"num_hidden_layers", 1}})), "has no place in this model");
  EXPECT_ERROR(load(folder_case("llama", {{"num_hidden_layers", 3}})), "blk.2.attn_norm.weight is missing");
  EXPECT_ERROR(load(folder_case("llama", {{"intermediate_size", 64}})), "is [96, 64], expected [64, 64]");
  EXPECT_ERROR(load(folder_case("qwen3", {{"tie_word_embeddings", false}})), "output.weight is missing");
}

TEST_F(Loading, AnyOddSettingIsRefusedOrRuns) {
  const std::vector<json> odd_values{0, -1, 3, 1 << 24, 1e30, "x", {1, 2}};
  int refused = 0;
  for (const json& original :
       {gguf_case("qwen35_moe"), gguf_case("llama_yarn"), gguf_case("phi3_longrope_long"), folder_case("qwen3_moe"),
        folder_case("gemma3"), folder_case("gpt2"), gguf_case("mamba_falcon"), folder_case("mamba2"),
        gguf_case("granite_hybrid"), folder_case("lfm2_moe"), gguf_case("rwkv7"), gguf_case("deepseek_v3"),
        gguf_case("gemma4_moe"), folder_case("llama4")}) {
    const json::json_pointer settings(original.contains("metadata") ? "/metadata" : "/configs/old");
    const json usual = parsed(original[settings]);
    for (const auto& setting : usual.items()) {
      for (const json& value : odd_values) {
        json record = original;
        patch(record[settings], {{setting.key(), value}});
        try {
          const LanguageNetwork network = load(record);
          EXPECT_EQ(Text(*ops, network).feed(std::array{1, 2, 3}).size(), 3 * 96) << setting.key() << value;
        } catch (const Error&) {
          ++refused;
        }
      }
    }
  }
  EXPECT_GT(refused, 300);
}

TEST_F(Loading, RefusesTokensAndPositionsOutOfRange) {
  const LanguageNetwork network = load(folder_case("gpt2"));
  EXPECT_ERROR(Text(*ops, network).feed(std::array{96}), "token 96 is outside 0 to 95");
  EXPECT_ERROR(Text(*ops, network).feed(std::vector<int>(65)), "longer than the model's 64 positions");
}

TEST_F(Loading, PacksTiedEmbeddingsOnce) {
  json record = folder_case("qwen3");
  record["tensors"]["lm_head.weight"] = record["tensors"]["model.embed_tokens.weight"];
  const LanguageNetwork network = load(record);
  EXPECT_EQ(network.embedding, network.output.weights);
}

TEST_F(Loading, TheRopeScalingSetsTheContext) {
  EXPECT_EQ(load(folder_case("phi3_longrope_long")).context_length, 1024);
  EXPECT_EQ(load(folder_case("phi3_longrope_short")).context_length, 256);
  EXPECT_EQ(load(folder_case("llama_yarn", {{"max_position_embeddings", 32}})).context_length, 128);
}

TEST_F(Loading, SkipsQwen35sGuessingLayers) {
  json record = gguf_case("qwen35", {{"qwen35.block_count", 4}, {"qwen35.nextn_predict_layers", 1}});
  record["tensors"]["blk.3.nextn.enorm.weight"] = {1, 0.5, 64};
  EXPECT_EQ(load(record).stack.sublayers.size(), 6);
}

TEST_F(Loading, ReadsMambasSettingsAsTheyArePublished) {
  json record = folder_case("mamba2");
  auto& config = record["configs"]["old"].get_ref<std::string&>();
  config.insert(1, R"("time_step_limit": [0.0, Infinity], )");
  EXPECT_EQ(load(record).context_length, 1 << 20);
  EXPECT_EQ(load(folder_case("mamba_falcon", {{"expand", 16}, {"time_step_rank", "auto"}})).layers, 1);
}

TEST_F(Loading, ReadsRwkvsBlendsAsOneTensor) {
  const auto logits = [&](const LanguageNetwork& network) { return Text(*ops, network).feed(std::array{4, 9, 2}); };
  const json record = folder_case("rwkv7");
  const std::vector<float> expected = logits(load(record));

  FormulaTensors source(record["tensors"]);
  std::string blends;
  for (const char input : std::string_view("rwkvag"))
    blends += as_text(source.tensors.extract(fmt::format("model.layers.1.attn.x_{}", input)).mapped().bytes);
  source.tensors["model.layers.1.attn.x_x"] = {ElementType::f32, {6, 128}, std::as_bytes(std::span(blends))};
  write_file_atomically(folder / "model.safetensors", safetensors_file(source.tensors));
  EXPECT_EQ(logits(load_language_network(*ops, folder.path(), {Precision::f32})), expected);
}

TEST_F(Loading, TapsAndSteersGranitesResidualStreamAtItsTrueScale) {
  const json record = folder_case("granite");
  LoadOptions options = write_folder_case(folder.path(), record, "old");
  const auto tapped = [&](int sublayer) {
    const LanguageNetwork network = load_language_network(*ops, folder.path(), options);
    SequenceState state(*ops, network.stack.state, {.tokens = 16});
    StackBatch batch;
    batch.add(*ops, state, 1);
    const Buffer copy = ops->zeros(1, 64);
    network(*ops, batch, std::array{0}, {{&sublayer, 1}, copy});
    return ops->download(copy);
  };
  const std::vector<float> input = tapped(0), unsteered = tapped(2);
  const std::vector<float> direction(64, 0.5F);
  write_file_atomically(gguf, gguf_file({}, {{"direction.0", stored_floats(direction, {64})}}));
  options.control.files = {{gguf}};
  const std::vector<float> steered = tapped(2);

  const std::string name = "model.embed_tokens.weight";
  const std::vector<float> embedding = formula_values(name, 0, record["tensors"][name][1], 64);
  for (int i = 0; i < 64; ++i) {
    EXPECT_NEAR(input[i], 3 * embedding[i], 1e-5);
    EXPECT_NEAR(steered[i] - unsteered[i], 0.5, 1e-5);
  }
}

TEST_F(Loading, DescribesOnlyThePartsThatAModelHas) {
  const auto sizes = [&](const char* name) {
    write_gguf_case(folder.path(), gguf_case(name));
    return describe_model(gguf).sizes;
  };
  EXPECT_THAT(sizes("mamba2"), ::testing::ElementsAre(FieldsAre("layers", 2), FieldsAre("width", 64),
                                                      FieldsAre("context", 1 << 20), FieldsAre("vocabulary", 96)));
  EXPECT_THAT(sizes("lfm2"), Contains(FieldsAre("key_heads", 2)));
}

TEST_F(Loading, SkipsAFoldersGuessingLayers) {
  for (const char* name : {"deepseek_v3", "glm4_moe"}) {
    json record = folder_case(name, {{"num_nextn_predict_layers", 1}});
    record["tensors"]["model.layers.2.eh_proj.weight"] = {0, 1, 64, 128};
    record["tensors"]["model.layers.2.embed_tokens.weight"] = {0, 1, 96, 64};
    EXPECT_EQ(load(record).stack.sublayers.size(), 4);
  }
}

// Those have one tensor for both of the latent's maps, and give the heads' sizes under the usual keys.
TEST_F(Loading, RunsDeepSeeksOlderGgufFiles) {
  const json original = folder_case("deepseek_v2");
  json keys = parsed(gguf_case("deepseek_v2")["metadata"]);
  for (const std::string kind : {"key", "value"}) {
    const std::string key = fmt::format("deepseek2.attention.{}_length", kind);
    keys[key] = keys[key + "_mla"];
    keys.erase(key + "_mla");
  }
  keys["deepseek2.attention.head_count_kv"] = 4;
  write_folder_case(folder.path(), original, "old");
  const Checkpoint checkpoint = Checkpoint::open(folder.path());
  NamedTensors tensors;
  for (const auto& [name, tensor] : checkpoint.file.tensors)
    tensors[tensor_name(checkpoint, find_architecture(checkpoint), name)] = tensor;
  write_file_atomically(gguf, gguf_file(gguf_metadata(keys), tensors));
  EXPECT_EQ(first_logits(load_language_network(*ops, gguf, {Precision::f32})), first_logits(load(original)));
}

TEST_F(Loading, GptOssKeepsItsYarnThoughGgufLacksAKeyForIt) {
  json keys{{"gpt-oss.rope.scaling.type", "yarn"},
            {"gpt-oss.rope.scaling.factor", 4.0},
            {"gpt-oss.rope.scaling.original_context_length", 32}};
  const std::vector<float> silent = first_logits(load(gguf_case("gpt_oss_unscaled", keys)));
  for (const bool truncates : {false, true}) {
    keys["gpt-oss.rope.scaling.yarn_truncate"] = truncates;
    EXPECT_EQ(first_logits(load(gguf_case("gpt_oss_unscaled", keys))) != silent, truncates);
  }
}

TEST_F(Loading, Glm5sContextEndsWhereItsIndexerWouldDropTokens) {
  EXPECT_EQ(load(folder_case("glm_moe_dsa")).context_length, 64);
  EXPECT_EQ(load(gguf_case("glm_moe_dsa")).context_length, 64);
}

// The published files hold weights for the keys of those layers all the same.
TEST_F(Loading, Gemma4sLastLayersKeepNoKeys) {
  json record = folder_case("gemma4");
  record["tensors"]["model.language_model.layers.3.self_attn.k_proj.weight"] = {0, 1, 32, 64};
  record["tensors"]["model.audio_tower.output_proj.weight"] = {0, 1, 8, 8};
  const LanguageNetwork network = load(record);
  EXPECT_THAT(network.stack.state.groups,
              ::testing::ElementsAre(FieldsAre(::testing::_, 2), FieldsAre(::testing::_, 1)));
  EXPECT_EQ(network.last_boundary, 1);
}

TEST_F(Loading, TheTokenizerMustFitTheEmbedding) {
  EXPECT_ERROR(load_with_tokenizer(gguf_case("qwen3", tokenizer_keys(97, 0))), "97 tokens, but the embedding only 96");
  for (const char* name : {"qwen3", "llama"}) {
    const LanguageModel model = load_with_tokenizer(gguf_case(name, tokenizer_keys(96, 1)));
    const std::vector<float> logits = Text(*ops, model.network).feed(std::array{96});
    ASSERT_EQ(logits.size(), 97);
    EXPECT_TRUE(std::isfinite(logits[95]));
    EXPECT_EQ(logits[96], -INFINITY);
  }
}

TEST_F(Loading, ReadsSamplingDefaultsFromGguf) {
  json keys = tokenizer_keys(96, 0);
  keys.update({{"general.sampling.temp", 0.5}, {"general.sampling.top_k", 20}, {"general.sampling.penalty_last_n", 9}});
  const SamplingOptions sampling = load_with_tokenizer(gguf_case("qwen3", keys)).sampling;
  EXPECT_THAT(std::tuple(sampling.temperature, sampling.top_k, sampling.top_p, sampling.penalty_window),
              FieldsAre(0.5F, 20, 1.0F, 9));
  keys["general.sampling.top_p"] = 7.0;
  EXPECT_ERROR(load_with_tokenizer(gguf_case("qwen3", keys)), "model.gguf: ");
}

TEST_F(Loading, GivesLlamaCppsSamplingToAModelThatDropsNoTokens) {
  json keys = tokenizer_keys(96, 0);
  const auto sampling = [&] {
    const SamplingOptions loaded = load_with_tokenizer(gguf_case("qwen3", keys)).sampling;
    return std::tuple(loaded.temperature, loaded.top_k, loaded.top_p, loaded.min_p);
  };
  EXPECT_THAT(sampling(), FieldsAre(0.8F, 40, 0.95F, 0.05F));
  keys["general.sampling.temp"] = 0.5;
  EXPECT_THAT(sampling(), FieldsAre(0.5F, 40, 0.95F, 0.05F));
}

TEST_F(Loading, ReadsSamplingDefaultsFromAFolder) {
  write_folder_case(folder.path(), folder_case("qwen3"), "old");
  write_file_atomically(folder / "tokenizer.json", recorded("embedders.json")["tokenizer"].get<std::string>());
  write_file_atomically(folder / "generation_config.json",
                        R"({"do_sample": false, "top_p": 0.75, "top_k": null, "repetition_penalty": 1.25,
                            "suppress_tokens": [7]})");
  const SamplingOptions sampling = load_language_model(*ops, folder.path()).sampling;
  EXPECT_THAT(std::tuple(sampling.temperature, sampling.top_p, sampling.repetition_penalty, sampling.penalty_window),
              FieldsAre(0.0F, 0.75F, 1.25F, SamplingOptions::kWholeText));
  EXPECT_THAT(sampling.logit_bias, ::testing::ElementsAre(FieldsAre(7, -rule::kInfinity)));
}

TEST_F(Loading, RefusesAdaptersThatDoNotFit) {
  const auto with_config = [](const json& changes) {
    json record = folder_case("llama_lora");
    patch(record["adapters"][0]["config"], changes);
    return record;
  };
  EXPECT_ERROR(load(with_config({{"use_dora", true}})), "use_dora is 1");
  EXPECT_ERROR(load(with_config({{"alpha_pattern", {{"q_proj", 3}}}})), "alpha_pattern");
  EXPECT_ERROR(load(with_config({{"init_lora_weights", "pissa"}})), "init_lora_weights is \"pissa\"");

  json record = folder_case("llama_lora");
  record["adapters"][0]["tensors"]["base_model.model.model.embed_tokens.lora_embedding_A"] = {0, 1, 4, 96};
  EXPECT_ERROR(load(record), "lora_embedding_A\" has no place");
  record = folder_case("mistral");
  record["adapters"] = folder_case("llama_lora")["adapters"];
  EXPECT_ERROR(load(record), "lora_B.weight is [64, 4], expected [128, 4]");
  record = gguf_case("qwen2");
  record["adapters"] = gguf_case("llama_lora")["adapters"];
  EXPECT_ERROR(load(record), "adapts the architecture \"llama\", expected qwen2");
  EXPECT_ERROR(load_language_network(*ops, folder / "adapter0.gguf"), "is an adapter, expected a whole model");
}

TEST_F(Loading, DescribesBothFormatsAlike) {
  write_folder_case(folder.path(), folder_case("qwen3"), "new");
  write_gguf_case(folder.path(), gguf_case("qwen3"));
  constexpr int kBlock = 2 * 64 + 2 * 32 + 64 * (128 + 64 + 64 + 128) + 3 * 64 * 96;
  constexpr int kParameters = 96 * 64 + 2 * kBlock + 64;
  for (const ModelDescription& model : {describe_model(folder.path()), describe_model(gguf)}) {
    EXPECT_EQ(model.architecture, "qwen3");
    EXPECT_EQ(model.parameters, kParameters);
    EXPECT_THAT(model.types, ::testing::ElementsAre(FieldsAre("F32", 24, kParameters, 4 * kParameters)));
    EXPECT_THAT(model.sizes, Contains(FieldsAre("key_heads", 2)));
    EXPECT_THAT(model.sizes, Contains(FieldsAre("vocabulary", 96)));
    EXPECT_THAT(model.tensors,
                Contains(FieldsAre(::testing::_, "F32", std::vector<std::int64_t>{64, 128}, 4 * 64 * 128)));
  }
  EXPECT_TRUE(describe_model(folder.path()).metadata.contains("rope_parameters.rope_theta"));
}

}  // namespace
}  // namespace myna::test
