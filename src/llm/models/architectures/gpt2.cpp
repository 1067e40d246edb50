#include "core/error.h"
#include "llm/models/architectures/architectures.h"
#include "llm/models/checkpoint.h"
#include "nn/feed_forward.h"

// GPT-2: learned positions, layer norms, biases throughout, and an MLP without a gate.
namespace myna {
namespace {

ModelSizes read_sizes(const ModelSettings& settings) {
  ModelSizes sizes;
  sizes.layers = settings.count({"n_layer", "block_count"}, {}, ModelSizes::kMaxLayers);
  sizes.width = settings.count({"n_embd", "embedding_length"}, {}, ModelSizes::kMaxWidth);
  sizes.heads = sizes.key_heads = settings.count({"n_head", "attention.head_count"}, {}, ModelSizes::kMaxHeads);
  require(sizes.width % sizes.heads == 0, "{}: a width of {} does not divide into {} heads", settings.file(),
          sizes.width, sizes.heads);
  sizes.head_size = sizes.width / sizes.heads;
  sizes.context = settings.count({"n_positions", "context_length"});
  sizes.epsilon = static_cast<float>(settings.positive({"layer_norm_epsilon", "attention.layer_norm_epsilon"}, 1e-5));
  return sizes;
}

LanguageNetwork build(const ModelSource& source) {
  const ModelSettings& settings = source.settings;
  settings.require_default({"scale_attn_weights"}, 1);
  settings.require_default({"scale_attn_by_inverse_layer_idx"}, 0);
  const ModelSizes sizes = read_sizes(settings);
  const int width = sizes.width;
  const int hidden = settings.count({"n_inner", "feed_forward_length"}, 4 * width, ModelSizes::kMaxWidth);
  NetworkBuilder model(source, sizes);

  for (int layer = 0; layer < sizes.layers; ++layer) {
    const Weights block = settings.is_gguf() ? model.block(layer) : model.block(layer).transposed();
    block.ignore("attn.bias");  // The causal mask, as is the next.
    block.ignore("attn.masked_bias");
    model.add(SelfAttention{.norm = block.layer_norm("attn_norm", width, sizes.epsilon),
                            .qkv = block.linear("attn_qkv", {width, 3 * width}),
                            .out = block.linear("attn_output", {width, width})});
    const FeedForward mlp{.norm = block.layer_norm("ffn_norm", width, sizes.epsilon),
                          .up = block.linear("ffn_up", {width, hidden}),
                          .down = block.linear("ffn_down", {hidden, width}),
                          .activation = read_activation(settings, {"activation_function"}, Activation::gelu_tanh)};
    model.add([mlp](Ops& ops, const StackContext&, Tensor x) { mlp(ops, x); });
  }
  // A few channels of the last state are huge. Rounding it to int8 for the output layer changes one token in four.
  const Weights outer = source.weights.unrounded();
  LanguageNetwork network = model.finish(outer, outer.layer_norm("output_norm", width, sizes.epsilon));
  network.positions = outer.tensor("position_embd.weight", sizes.context, width);
  return network;
}

}  // namespace

Architecture gpt2_architecture() {
  return {.names = {"gpt2"},
          .build = build,
          .tensor_names = {{"transformer.", ""},
                           {"wte", "token_embd"},
                           {"wpe", "position_embd"},
                           {"ln_f", "output_norm"},
                           {"h.", "blk."},
                           {"ln_1", "attn_norm"},
                           {"attn.c_attn", "attn_qkv"},
                           {"attn.c_proj", "attn_output"},
                           {"ln_2", "ffn_norm"},
                           {"mlp.c_fc", "ffn_up"},
                           {"mlp.c_proj", "ffn_down"}}};
}

}  // namespace myna
