#include "llm/models/architectures/architectures.h"
#include "llm/models/expert_weights.h"

// GLM 4.5 to 4.7 (arXiv 2508.06471): ordinary attention whose RoPE turns half of each head, and DeepSeek V3's experts.
// The GLMs with latent attention are in deepseek.cpp.
namespace myna {
namespace {

ExpertForm expert_form(const ModelSettings& settings) {
  return read_routing(settings, {.scoring = Routing::Scoring::sigmoid, .renormalize = !settings.is_gguf()});
}

LanguageNetwork build(const NetworkSource& source) {
  NetworkBuilder model(source, ModelSizes::read(source.settings));
  const int rotary = model.add_partial_rotary();
  const ExpertForm experts = expert_form(source.settings);
  model.for_each_layer([&](int layer) {
    model.add(model.attention(layer, {.rotary = rotary, .head_norms = model.block(layer).has("attn_q_norm.weight")}));
    model.add(experts_or_mlp(source, model, layer, experts, "post_attention_norm"));
  });
  return model.finish();
}

void describe(const NetworkSource& source, GgufBuilder& gguf) {
  gguf.set_decoder(source, "glm4moe");
  describe_experts(source, gguf);
  describe_routing(source, gguf, expert_form(source.settings));
}

}  // namespace

Architecture glm4_architecture() {
  return {.names = {"glm4moe", "glm4_moe"},
          .build = build,
          .tensor_names = {{"post_attention_layernorm", "post_attention_norm"}},
          .defaults = {{"partial_rotary_factor", 0.5}, {"rms_norm_eps", 1e-5}},
          .describe = describe};
}

}  // namespace myna
