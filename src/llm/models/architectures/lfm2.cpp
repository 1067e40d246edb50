#include "llm/models/architectures/architectures.h"
#include "llm/models/expert_weights.h"
#include "nn/short_conv.h"

// LFM2 and 2.5: mostly gated short convolutions, with attention in a few layers, and either MLPs or experts.
namespace myna {
namespace {

constexpr SettingKey kShortTaps{"conv_L_cache", "shortconv.l_cache"};

ModelSizes lfm2_sizes(const ModelSettings& settings) {
  ModelSizes sizes = ModelSizes::read(settings);
  if (!settings.is_gguf()) sizes.epsilon = static_cast<float>(settings.positive({"norm_eps"}, 1e-5));
  return sizes;
}

ExpertForm lfm2_routing(const ModelSettings& settings) {
  return read_routing(settings, {.scoring = Routing::Scoring::sigmoid});
}

// config.json gives only a width from which transformers works out the true one, in one of several ways.
int mlp_width(const Weights& block) { return block.rows("ffn_gate.weight", ModelSizes::kMaxWidth); }

ShortConv short_conv(const ModelSettings& settings, NetworkBuilder& model, int layer) {
  const Weights block = model.block(layer)["shortconv"];
  const int width = model.sizes().width, taps = settings.count(kShortTaps, {}, ModelSizes::kMaxTaps);
  return {.norm = model.norm(layer, "attn_norm"),
          .in = block.linear("in_proj", {width, 3 * width, Bias::none}),
          .filter = {block.transposed().tensor("conv.weight", taps, width)},
          .out = block.linear("out_proj", {width, width, Bias::none}),
          .state_offset = model.reserve_recurrent_floats((taps - 1) * width)};
}

LanguageNetwork build(const NetworkSource& source) {
  const ModelSettings& settings = source.settings;
  NetworkBuilder model(source, lfm2_sizes(settings));
  const AttentionForm form{
      .rotary = model.add_rotary(), .window = settings.count_or_zero({.gguf = keys::kWindow.gguf}), .head_norms = true};
  model.for_each_layer([&](int layer) {
    const Weights block = model.block(layer);
    if (block.has("shortconv.conv.weight")) {
      model.add(short_conv(settings, model, layer));
    } else {
      model.add(model.attention(layer, form));
    }
    const Norm norm = model.norm(layer, "ffn_norm");
    if (has_experts(block)) {
      model.add(read_experts(settings, block, norm, lfm2_routing(settings)));
    } else {
      model.add(GatedMlp{norm, model.gated_layers(layer, Activation::silu, mlp_width(block))});
    }
  });
  // Whatever its name says, this norm comes last.
  return model.finish(source.weights, model.norm(source.weights, "token_embd_norm", model.sizes().width));
}

void describe(const NetworkSource& source, GgufBuilder& gguf) {
  const ModelSettings& settings = source.settings;
  const ModelSizes sizes = lfm2_sizes(settings);
  const bool is_sparse = source.architecture == "lfm2_moe";
  gguf.set_decoder(source, is_sparse ? "lfm2moe" : "lfm2");
  gguf.set_sizes(sizes);
  gguf.set_key_heads_by_layer(sizes);
  gguf.set(kShortTaps, GgufValue::count(settings.count(kShortTaps)));
  if (const Weights first = source.weights["blk"][0]; !has_experts(first))
    gguf.set(keys::kMlpWidth, GgufValue::count(mlp_width(first)));
  if (!is_sparse) return;
  const ExpertForm routing = lfm2_routing(settings);
  describe_experts(source, gguf, routing);
  describe_routing(source, gguf, routing);
  if (!routing.renormalize || routing.scale != 1) gguf.warn_that_llama_cpp_ignores("weighting of its experts");
  if (!settings.flag({"use_expert_bias"}, true))
    gguf.warnings.emplace_back("llama.cpp cannot load this model, as its routers have no bias");
}

}  // namespace

Architecture lfm2_architecture() {
  return {.names = {"lfm2", "lfm2moe", "lfm2_moe"},
          .build = build,
          .tensor_names = {{"embedding_norm", "token_embd_norm"},
                           {"operator_norm", "attn_norm"},
                           {".conv.", ".shortconv."},
                           {"self_attn.q_layernorm", "attn_q_norm"},
                           {"self_attn.k_layernorm", "attn_k_norm"},
                           {"self_attn.out_proj", "attn_output"},
                           {"feed_forward.expert_bias", "exp_probs_b.bias"},
                           {"feed_forward", "mlp"},
                           {".w1.", ".gate_proj."},
                           {".w2.", ".down_proj."},
                           {".w3.", ".up_proj."}},
          .defaults = {{"rope_theta", 1e6}, {"conv_L_cache", 3}},
          .describe = describe};
}

}  // namespace myna
