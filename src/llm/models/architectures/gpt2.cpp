#include <array>

#include "core/error.h"
#include "llm/models/architectures/architectures.h"
#include "llm/models/checkpoint.h"
#include "nn/feed_forward.h"

// GPT-2: learned positions, layer norms, biases throughout, and an MLP without a gate.
namespace myna {
namespace {

constexpr SettingKey kEpsilon{"layer_norm_epsilon", "attention.layer_norm_epsilon"};
constexpr std::array<std::string_view, 2> kCausalMasks{"attn.bias", "attn.masked_bias"};  // In older checkpoints.

ModelSizes read_sizes(const ModelSettings& settings) {
  ModelSizes sizes;
  sizes.layers = settings.count({"n_layer", keys::kLayers.gguf}, {}, ModelSizes::kMaxLayers);
  sizes.width = settings.count({"n_embd", keys::kWidth.gguf}, {}, ModelSizes::kMaxWidth);
  sizes.heads = sizes.key_heads = settings.count({"n_head", keys::kHeads.gguf}, {}, ModelSizes::kMaxHeads);
  require(sizes.width % sizes.heads == 0, "{}: a width of {} does not divide into {} heads", settings.file(),
          sizes.width, sizes.heads);
  sizes.head_size = sizes.width / sizes.heads;
  sizes.context = settings.count({"n_positions", keys::kContext.gguf});
  sizes.epsilon = static_cast<float>(settings.positive(kEpsilon, 1e-5));
  return sizes;
}

int mlp_width(const ModelSettings& settings, int width) {
  return settings.count({"n_inner", keys::kMlpWidth.gguf}, 4 * width, ModelSizes::kMaxWidth);
}

Activation activation(const ModelSettings& settings) {
  return read_activation(settings, {"activation_function"}, Activation::gelu_tanh);
}

LanguageNetwork build(const NetworkSource& source) {
  const ModelSettings& settings = source.settings;
  settings.require_default({"scale_attn_weights"}, 1);
  settings.require_default({"scale_attn_by_inverse_layer_idx"}, 0);
  const ModelSizes sizes = read_sizes(settings);
  const int width = sizes.width;
  const int hidden = mlp_width(settings, width);
  NetworkBuilder model(source, sizes);

  model.for_each_layer([&](int layer) {
    const Weights block = settings.is_gguf() ? model.block(layer) : model.block(layer).transposed();
    for (const std::string_view mask : kCausalMasks) block.ignore(mask);
    model.add(SelfAttention{.norm = block.layer_norm("attn_norm", width, sizes.epsilon),
                            .qkv = block.linear("attn_qkv", {width, 3 * width}),
                            .out = block.linear("attn_output", {width, width}),
                            .form = {sizes.heads, sizes.head_size}});
    const FeedForward mlp{.norm = block.layer_norm("ffn_norm", width, sizes.epsilon),
                          .up = block.linear("ffn_up", {width, hidden}),
                          .down = block.linear("ffn_down", {hidden, width}),
                          .activation = activation(settings)};
    model.add([mlp](Ops& ops, const StackContext&, Tensor x) { mlp(ops, x); });
  });
  // A few channels of the last state are huge. Rounding it to int8 for the output layer changes one token in four.
  const Weights outer = source.weights.unrounded();
  LanguageNetwork network = model.finish(outer, outer.layer_norm("output_norm", width, sizes.epsilon));
  if (source.part.has_ends) network.positions = outer.tensor("position_embd.weight", sizes.context, width);
  return network;
}

void describe(const NetworkSource& source, GgufBuilder& gguf) {
  const ModelSizes sizes = read_sizes(source.settings);
  gguf.set_architecture("gpt2");
  gguf.set_sizes(sizes, kEpsilon);
  gguf.set(keys::kMlpWidth, GgufValue::count(mlp_width(source.settings, sizes.width)));
  gguf.require_implied(activation(source.settings) == Activation::gelu_tanh, "activation_function");
  for (int layer = 0; layer < sizes.layers; ++layer) {
    for (const std::string_view mask : kCausalMasks) gguf.tensors.erase(fmt::format("blk.{}.{}", layer, mask));
  }
}

// An adapter's corrections, which no file holds, have the usual layout already.
SourceTensor arrange(const ModelSettings& /*settings*/, const SourceTensor& tensor) {
  if (!tensor.name.starts_with("blk.") || tensor.shape.size() != 2 || tensor.unchanged.empty()) return tensor;
  return transposed_source(tensor.name, {tensor.type, tensor.shape, tensor.unchanged});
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
                           {"mlp.c_proj", "ffn_down"}},
          .describe = describe,
          .arrange = arrange};
}

}  // namespace myna
