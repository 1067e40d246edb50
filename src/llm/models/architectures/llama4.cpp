#include <algorithm>

#include "core/error.h"
#include "llm/models/architectures/architectures.h"
#include "llm/models/expert_weights.h"
#include "llm/models/rope_settings.h"

// Llama 4: most layers attend within chunks. Every fourth sees the whole text, without RoPE but with queries that grow
// with their position. A token goes to one expert and to a shared one.
namespace myna {
namespace {

// llama.cpp reads none of these from GGUF, and takes the values of the published models.
constexpr SettingKey kChunk{"attention_chunk_size", "attention.sliding_window"};
constexpr SettingKey kGrowthRate{"attn_scale", "attention.temperature_scale"};
constexpr SettingKey kGrowthPeriod{"floor_scale", "attention.temperature_length"};
constexpr SettingKey kHeadNorms{"use_qk_norm", "attention.qk_norm"};
constexpr int kUsualLength = 8192;  // Of a chunk, and of a period.
constexpr float kUsualRate = 0.1F;

constexpr SettingKey kDenseWidth{"intermediate_size_mlp", "feed_forward_length"};
constexpr ExpertForm kLlama4Experts{.hidden = {"intermediate_size", "expert_feed_forward_length"}, .transposed = true};

// In GGUF, a chunk of 0 means that all layers have RoPE, as in MobileLLM.
std::vector<double> layers_with_rope(const ModelSettings& settings, int layers, int chunk, bool as_in_gguf) {
  if (as_in_gguf) return flags_skipping_every(chunk > 0 ? kUsualRopeInterval : layers + 1, layers);
  return read_rope_flags(settings, layers);
}

std::vector<int> layer_chunks(const ModelSettings& settings, int layers) {
  const int chunk = settings.count_or_zero(kChunk);
  const std::vector<double> has_rope = layers_with_rope(settings, layers, chunk, settings.is_gguf());
  return windows_by_type(settings, layers, chunk, [&](int layer) { return has_rope[layer] != 0; }, "chunked_attention");
}

QueryGrowth read_growth(const ModelSettings& settings) {
  if (!settings.flag({"attn_temperature_tuning"}, true)) return {.period = kUsualLength};
  return {static_cast<float>(settings.number(kGrowthRate, kUsualRate)), settings.count(kGrowthPeriod, kUsualLength), 1};
}

bool usually_has_head_norms(const ModelSettings& settings) {
  constexpr int kExpertsOfMaverick = 128;
  return settings.count_or_zero({"num_local_experts", "expert_count"}) != kExpertsOfMaverick;
}

bool has_head_norms(const ModelSettings& settings) {
  return settings.flag(kHeadNorms, !settings.is_gguf() || usually_has_head_norms(settings));
}

Sublayer llama4_mlp(const NetworkSource& source, const NetworkBuilder& model, int layer) {
  const ModelSettings& settings = source.settings;
  const Norm norm = model.norm(layer, "ffn_norm");
  if (!has_experts(model.block(layer)))
    return GatedMlp{
        norm, model.gated_layers(layer, Activation::silu, settings.count(kDenseWidth, {}, ModelSizes::kMaxWidth))};
  settings.require_default({"num_experts_per_tok", "expert_used_count"}, 1);
  MixtureOfExperts mixture = read_experts(settings, model.block(layer), norm, kLlama4Experts);
  mixture.scales_input = true;
  return mixture;
}

LanguageNetwork build(const NetworkSource& source) {
  const ModelSettings& settings = source.settings;
  const ModelSizes sizes = ModelSizes::read(settings);
  NetworkBuilder model(source, sizes);
  const int rotary = model.add_rotary();
  const std::vector<int> chunks = layer_chunks(settings, sizes.layers);
  const std::vector<double> has_rope =
      layers_with_rope(settings, sizes.layers, settings.count_or_zero(kChunk), settings.is_gguf());

  // transformers normalises heads after their turn, which is the same as before it unless RoPE also amplifies them.
  const Norm head_norm =
      has_head_norms(settings) ? source.weights.unscaled_rms_norm(sizes.head_size, sizes.epsilon) : Norm();
  require(!has_head_norms(settings) || model.rotary(rotary).scale == 1,
          "{}: Myna does not support use_qk_norm beside a RoPE that amplifies", settings.file());

  model.for_each_layer([&](int layer) {
    SelfAttention attention =
        model.attention(layer, {.rotary = SelfAttention::kNoRotary, .window = chunks[layer], .always_paired = true});
    attention.form.is_chunked = chunks[layer] > 0;
    if (has_rope[layer] != 0) {
      attention.rotary = rotary;
      attention.query_norm = attention.key_norm = head_norm;
    } else {
      attention.growth = read_growth(settings);
    }
    model.add(std::move(attention));
    model.add(llama4_mlp(source, model, layer));
  });
  return model.finish();
}

void describe_attention(const ModelSettings& settings, int layers, GgufBuilder& gguf) {
  const std::vector<int> chunks = layer_chunks(settings, layers);
  const int chunk = std::ranges::max(chunks);
  const std::vector<double> implied = layers_with_rope(settings, layers, chunk, true);
  gguf.require_implied(read_rope_flags(settings, layers) == implied, "no_rope_layers");
  gguf.require_implied(std::ranges::equal(chunks, implied, [=](int own, double turns) { return own == turns * chunk; }),
                       "layer_types");
  const QueryGrowth growth = read_growth(settings);
  gguf.set(kChunk, GgufValue::count(chunk));
  gguf.set(kGrowthRate, GgufValue::number(growth.rate));
  gguf.set(kGrowthPeriod, GgufValue::count(growth.period));
  gguf.set(kHeadNorms, GgufValue::flag(has_head_norms(settings)));
  if (chunk == 0) gguf.warn_that_llama_cpp_ignores("RoPE in its last layer");
  if (chunk > 0 && chunk != kUsualLength) gguf.warn_that_llama_cpp_ignores(kChunk.json);
  if (chunk > 0 && (growth.rate != kUsualRate || growth.period != kUsualLength))
    gguf.warn_that_llama_cpp_ignores("attn_scale and floor_scale");
  if (has_head_norms(settings) != usually_has_head_norms(settings)) gguf.warn_that_llama_cpp_ignores(kHeadNorms.json);
}

void describe(const NetworkSource& source, GgufBuilder& gguf) {
  const ModelSettings& settings = source.settings;
  const int layers = settings.count(keys::kLayers);
  gguf.set_decoder(source, "llama4");
  gguf.set(kDenseWidth, GgufValue::count(settings.count(kDenseWidth)));
  describe_attention(settings, layers, gguf);

  const SettingKey step_key{"interleave_moe_layer_step", "interleave_moe_layer_step"};
  const int step = settings.count_or_zero(step_key);
  for (int layer = 0; layer < layers; ++layer)
    gguf.require_implied(has_experts(source.weights["blk"][layer]) == (step > 0 && (layer + 1) % step == 0),
                         "moe_layers");
  gguf.set(step_key, GgufValue::count(step));
  gguf.set(kLlama4Experts.hidden, GgufValue::count(settings.count(kLlama4Experts.hidden)));
  if (step > 0) describe_experts(source, gguf, kLlama4Experts);
}

}  // namespace

Architecture llama4_architecture() {
  return {.names = {"llama4", "llama4_text"},
          .build = build,
          .defaults = {{"head_dim", 128},
                       {"rms_norm_eps", 1e-5},
                       {"rope_theta", 500000},
                       {"interleave_moe_layer_step", 1},
                       {std::string(kChunk.json), kUsualLength},
                       {std::string(kChunk.gguf), kUsualLength}},
          .describe = describe};
}

}  // namespace myna
