#include "llm/models/architectures/architectures.h"
#include "llm/models/expert_weights.h"
#include "llm/models/rope_settings.h"

// gpt-oss (arXiv 2508.10925): attention with sinks, whose every other layer is local, and experts with biases.
namespace myna {
namespace {

constexpr int kGptOssPeriod = 2;
constexpr ExpertForm kGptOssExperts{.hidden = {"intermediate_size", "expert_feed_forward_length"},
                                    .activation = Activation::clamped_swish,
                                    .interleaved = true,
                                    .transposed = true};

LanguageNetwork build(const NetworkSource& source) {
  const ModelSettings& settings = source.settings;
  settings.require_default({"swiglu_limit"}, 7);
  settings.require_default({"swiglu_alpha"}, 1.702);
  require_rope_settings(settings);
  const ModelSizes sizes = ModelSizes::read(settings);
  NetworkBuilder model(source, sizes);
  const int rotary = model.add_rotary();
  const std::vector<int> windows = windows_by_pattern(settings, sizes.layers, kGptOssPeriod);

  model.for_each_layer([&](int layer) {
    const Weights block = model.block(layer);
    SelfAttention attention = model.attention(layer, {.rotary = rotary, .window = windows[layer]});
    attention.sinks = block.tensor("attn_sinks.weight", 1, sizes.heads);
    model.add(std::move(attention));
    model.add(read_experts(settings, block, model.norm(layer, "post_attention_norm"), kGptOssExperts));
  });
  return model.finish();
}

void describe(const NetworkSource& source, GgufBuilder& gguf) {
  const ModelSettings& settings = source.settings;
  gguf.set_decoder(source, "gpt-oss");
  gguf.set(keys::kWindow, GgufValue::count(settings.count_or_zero(keys::kWindow)));
  gguf.set_windows(windows_by_pattern(settings, settings.count(keys::kLayers), kGptOssPeriod));
  describe_experts(source, gguf, kGptOssExperts);
}

}  // namespace

Architecture gpt_oss_architecture() {
  return {
      .names = {"gpt-oss", "gpt_oss"},
      .build = build,
      .tensor_names = {{"post_attention_layernorm", "post_attention_norm"}, {"self_attn.sinks", "attn_sinks.weight"}},
      .defaults = {{"head_dim", 64},
                   {"sliding_window", 128},
                   {"rms_norm_eps", 1e-5},
                   {"rope_theta", 150000},
                   {std::string(keys::kYarnWholePairs.gguf), 0}},  // As trained. llama.cpp's converter drops it.
      .describe = describe};
}

}  // namespace myna
