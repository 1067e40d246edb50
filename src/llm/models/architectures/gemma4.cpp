#include <algorithm>
#include <cmath>
#include <map>
#include <numbers>

#include "core/error.h"
#include "llm/models/architectures/architectures.h"
#include "llm/models/expert_weights.h"
#include "llm/models/rope_settings.h"
#include "nn/residual.h"

// Gemma 4: Gemma 3 with larger heads in its global layers, and a norm on the values. The small sizes give each layer
// an embedding of its own, and their last layers read the keys and values of earlier ones. In the large sizes a global
// layer's keys are also its values, and experts may run beside the MLP.
namespace myna {
namespace {

constexpr SettingKey kBorrowers{"num_kv_shared_layers", "attention.shared_kv_layers"};
constexpr int kUsualPattern = 6;
constexpr ExpertForm kGemmaExperts{.activation = Activation::gelu_tanh, .stays_fused = true};

// Files spell the sizes of each layer in three ways, but the tensors' shapes always give them.
struct GemmaLayer {
  PagedForm form;
  int lender = 0;  // The layer whose keys and values it reads, which is mostly itself.
  int hidden = 0;  // Of its MLP.
};

int count_key_heads(const ModelSettings& settings, const Weights& block, int size) {
  if (!block.has("attn_qkv.weight")) return block.rows("attn_k.weight", ModelSizes::kMaxWidth) / size;
  return (block.rows("attn_qkv.weight", ModelSizes::kMaxWidth) / size - settings.count(keys::kHeads)) / 2;
}

std::vector<GemmaLayer> read_layers(const NetworkSource& source) {
  const ModelSettings& settings = source.settings;
  const int count = read_layer_counts(settings).layers;
  std::vector<int> windows = windows_by_pattern(settings, count, kUsualPattern);
  if (!settings.is_gguf()) windows.back() = 0;  // As transformers insists.
  const int first_borrower = count - settings.count_or_zero(kBorrowers, count - 1);

  std::vector<GemmaLayer> layers;
  std::map<int, GemmaLayer> latest;  // With keys of its own, by window.
  for (int layer = 0; layer < count; ++layer) {
    const Weights block = source.weights["blk"][layer];
    if (layer < first_borrower) {
      const int size = block.rows("attn_q_norm.weight", CacheShape::kMaxHeadSize);
      require_head_size(settings.file(), size);
      const int heads = std::max(1, count_key_heads(settings, block, size));
      latest[windows[layer]] = {{.heads = heads, .key_size = size, .window = windows[layer]}, layer};
    }
    if (!latest.contains(windows[layer])) settings.refuse(kBorrowers, "a layer of each kind to have keys of its own");
    layers.push_back(latest[windows[layer]]);
    layers.back().hidden = block.rows("ffn_up.weight", ModelSizes::kMaxWidth);
  }
  return layers;
}

// The heads are those of the last layer, which is global.
ModelSizes read_sizes(const ModelSettings& settings, std::span<const GemmaLayer> layers) {
  return {.layers = static_cast<int>(layers.size()),
          .width = settings.count(keys::kWidth, {}, ModelSizes::kMaxWidth),
          .heads = settings.count(keys::kHeads, {}, ModelSizes::kMaxHeads),
          .key_heads = layers.back().form.heads,
          .head_size = layers.back().form.key_size,
          .context = settings.count(keys::kContext),
          .epsilon = static_cast<float>(settings.positive(keys::kRmsEpsilon, 1e-6))};
}

int layer_embedding_width(const Weights& weights) {
  constexpr int kMaxWidth = 1024;
  return weights.has("per_layer_proj_norm.weight") ? weights.rows("per_layer_proj_norm.weight", kMaxWidth) : 0;
}

SelfAttention gemma_attention(const NetworkSource& source, const NetworkBuilder& model, int layer,
                              const GemmaLayer& own) {
  const Weights block = model.block(layer);
  const ModelSizes& sizes = model.sizes();
  require(sizes.heads % own.form.heads == 0, "{}: {} heads cannot share {} key heads evenly", source.settings.file(),
          sizes.heads, own.form.heads);
  const int size = own.form.key_size, queries = sizes.heads * size, keys = own.form.heads * size;
  SelfAttention attention{.norm = model.norm(layer, "attn_norm"),
                          .query_norm = model.norm(block, "attn_q_norm", size),
                          .out = block.linear("attn_output", {queries, sizes.width, Bias::if_stored}),
                          .post_norm = model.norm(layer, "post_attention_norm"),
                          .form = own.form,
                          .borrows_keys = own.lender != layer,
                          .score_scale = 1};
  std::vector<JoinedPart> parts{{"attn_q", queries, Bias::if_stored}};
  if (attention.borrows_keys) {
    for (const std::string_view unused : {"attn_k.", "attn_k_norm.", "attn_v."}) block.ignore(unused);
  } else {
    const bool keys_are_values = own.form.window == 0 && !block.has("attn_v.weight");
    parts.push_back({"attn_k", keys, Bias::if_stored});
    parts.push_back({keys_are_values ? "attn_k" : "attn_v", keys, Bias::if_stored});
    attention.key_norm = model.norm(block, "attn_k_norm", size);
    attention.value_norm = block.unscaled_rms_norm(size, sizes.epsilon);
  }
  if (block.has("attn_qkv.weight")) {
    const int all = queries + 2 * keys;
    parts = {{"attn_qkv", all, Bias::if_stored, RowChoice::range(0, attention.borrows_keys ? queries : all)}};
  }
  attention.qkv = block.joined_linear(sizes.width, parts);
  return attention;
}

// The MLP and the experts each have their own norms, before and after, and the router has one more.
struct MlpBesideExperts {
  void operator()(Ops& ops, const StackContext& /*context*/, Tensor x) const {
    const Tensor sum = ops.normalize(ops.linear(mlp.hidden(ops, x), mlp.layers.down), mlp.post_norm);
    const Tensor routed = ops.temporary(x.rows, x.columns);
    ops.copy(zeros.repeated(x.rows), routed);
    ops.add_experts(routed, ops.normalize(x, mixture.norm), ops.project(x, {router_norm, mixture.router}),
                    mixture.experts);
    ops.add(sum, ops.normalize(routed, experts_post_norm));
    ops.add(x, ops.normalize(sum, post_norm));
  }

  GatedMlp mlp;
  MixtureOfExperts mixture;
  Norm router_norm, experts_post_norm, post_norm;
  Buffer zeros;  // One row.
};

Sublayer gemma_mlp(const NetworkSource& source, const NetworkBuilder& model, int layer, int hidden) {
  const Weights block = model.block(layer);
  const int width = model.sizes().width;
  GatedMlp mlp{model.norm(layer, "ffn_norm"), model.gated_layers(layer, Activation::gelu_tanh, hidden),
               model.norm(layer, has_experts(block) ? "post_ffw_norm_1" : "post_ffw_norm")};
  if (!has_experts(block)) return mlp;
  std::vector<float> scale = block.floats("ffn_gate_inp.scale", {width});
  for (float& value : scale) value /= std::sqrt(static_cast<float>(width));
  return MlpBesideExperts{
      .mlp = std::move(mlp),
      .mixture = read_experts(source.settings, block, model.norm(layer, "pre_ffw_norm_2"), kGemmaExperts),
      .router_norm = {.scale = block.tensor_of(scale, width), .epsilon = model.sizes().epsilon, .centered = false},
      .experts_post_norm = model.norm(layer, "post_ffw_norm_2"),
      .post_norm = model.norm(layer, "post_ffw_norm"),
      .zeros = source.ops.zeros(1, width)};
}

// Adds the layer's own embedding of the token, if the model has those, and then scales the residual stream.
struct GemmaLayerEnd {
  void operator()(Ops& ops, const StackContext& context, Tensor x) const {
    if (gate.weights) {
      const Tensor embedding = context.carried.slice_columns(layer * gate.weights->outputs, gate.weights->outputs);
      add_to_residual(ops, x, ops.linear(x, gate, {.activation = activation, .gate = embedding}), out, post_norm);
    }
    if (scale != 1) ops.scale(x, scale);
  }

  int layer = 0;
  float scale = 1;
  Activation activation = Activation::gelu_tanh;
  Linear gate, out;
  Norm post_norm;
};

GemmaLayerEnd layer_end(const NetworkSource& source, const NetworkBuilder& model, int layer) {
  const Weights block = model.block(layer);
  GemmaLayerEnd end{layer};
  if (block.has("layer_output_scale.weight")) end.scale = block.floats("layer_output_scale.weight", {1}).front();
  if (const int size = layer_embedding_width(source.weights); size > 0) {
    end.activation = read_activation(source.settings, keys::activation(end.activation), end.activation);
    end.gate = block.linear("inp_gate", {model.sizes().width, size, Bias::none});
    end.out = block.linear("proj", {size, model.sizes().width, Bias::none});
    end.post_norm = model.norm(layer, "post_norm");
  }
  return end;
}

// Every layer's embedding of each token, side by side: rows of a second table, mixed with a map of the usual embedding.
struct LayerEmbeddings {
  void operator()(Ops& ops, std::span<const int> tokens, Tensor x, Tensor carried) const {
    const ScratchScope scratch(ops);
    const Tensor projected = ops.linear(x, projection);
    ops.scale(projected, 1 / std::sqrt(static_cast<float>(x.columns)));
    ops.rotate_heads(projected, norm.scale.columns, {}, &norm);
    ops.look_up(table, ops.upload_table(tokens), carried);
    ops.scale(carried, std::sqrt(static_cast<float>(norm.scale.columns)));
    ops.add(carried, projected);
    ops.scale(carried, 1 / std::numbers::sqrt2_v<float>);
  }

  Matrix table;
  Linear projection;
  Norm norm;
};

void add_layer_embeddings(const NetworkSource& source, const NetworkBuilder& model, LanguageNetwork& network) {
  const Weights& weights = source.weights;
  const int size = layer_embedding_width(weights);
  const int carried = network.stack.carried_width = size * model.sizes().layers;
  if (size == 0) return;
  if (!source.part.has_ends) return weights.ignore("per_layer_");
  const int rows = weights.rows("token_embd.weight", ModelSettings::kMaxCount);
  network.fill_carried =
      LayerEmbeddings{weights.matrix("per_layer_token_embd.weight", rows, carried, network.embedding->outputs - rows),
                      weights.linear("per_layer_model_proj", {model.sizes().width, carried, Bias::none}),
                      model.norm(weights, "per_layer_proj_norm", size)};
}

int local_head_size(std::span<const GemmaLayer> layers) {
  return std::ranges::max(layers, {}, [](const GemmaLayer& layer) { return layer.form.window; }).form.key_size;
}

LanguageNetwork build(const NetworkSource& source) {
  const ModelSettings& settings = source.settings;
  const SettingKey both_ways{"use_bidirectional_attention"};
  settings.require_default(both_ways, "vision");  // Only a picture's tokens attend both ways.
  require_rope_settings(settings);
  const std::vector<GemmaLayer> layers = read_layers(source);
  const ModelSizes sizes = read_sizes(settings, layers);
  NetworkBuilder model(source, sizes, {both_ways.json, keys::kLogitCap.gguf, "per_layer_config"});
  const int local_size = local_head_size(layers);
  settings.require_default({.gguf = "rope.dimension_count_swa"}, local_size);
  const int global = model.add_rotary();
  const int local = model.add_rotary({local_rope_base(settings), local_size});

  std::map<int, CacheSlot> slots;  // By layer.
  model.for_each_layer([&](int layer) {
    const GemmaLayer& own = layers[layer];
    const bool is_local = own.form.window > 0;
    require(own.form.key_size == (is_local ? local_size : sizes.head_size),
            "{}: the heads of layer {} differ in size from others of their kind", settings.file(), layer);
    if (own.lender == layer) slots[layer] = model.reserve_cache(own.form);
    require(slots.contains(own.lender),
            "{}: layer {} reads the keys of layer {}, so the model cannot be split between them", settings.file(),
            layer, own.lender);
    SelfAttention attention = gemma_attention(source, model, layer, own);
    attention.rotary = is_local ? local : global;
    attention.slot = slots[own.lender];
    model.add(Sublayer(std::move(attention)));
    model.add(gemma_mlp(source, model, layer, own.hidden));
    model.add(layer_end(source, model, layer));
  });
  LanguageNetwork network = model.finish();
  add_layer_embeddings(source, model, network);
  network.embedding_scale = std::sqrt(static_cast<float>(sizes.width));
  network.logit_cap = read_soft_cap(settings, keys::kLogitCap);
  for (int layer = 0; layer < sizes.layers; ++layer) {
    if (layers[layer].lender != layer) network.last_boundary = std::min(network.last_boundary, layers[layer].lender);
  }
  return network;
}

// One number if all layers have the same, and otherwise a list.
GgufValue by_layer(std::span<const GemmaLayer> layers, int (*value_of)(const GemmaLayer&)) {
  std::vector<std::int64_t> values(layers.size());
  std::ranges::transform(layers, values.begin(), value_of);
  const bool is_uniform = std::ranges::count(values, values.front()) == std::ssize(values);
  return is_uniform ? GgufValue::count(values.front()) : GgufValue::integers(values);
}

void describe(const NetworkSource& source, GgufBuilder& gguf) {
  const ModelSettings& settings = source.settings;
  const std::vector<GemmaLayer> layers = read_layers(source);
  const ModelSizes sizes = read_sizes(settings, layers);
  gguf.set_architecture("gemma4");
  gguf.set_sizes(sizes);
  gguf.require_activation(settings, Activation::gelu_tanh);
  describe_rope(source, sizes, gguf);
  gguf.set(keys::kLocalBase, GgufValue::number(local_rope_base(settings)));
  for (const std::string_view key :
       {"attention.key_length_swa", "attention.value_length_swa", "rope.dimension_count_swa"})
    gguf.set({.gguf = key}, GgufValue::count(local_head_size(layers)));
  gguf.set(keys::kKeyHeads, by_layer(layers, [](const GemmaLayer& layer) { return layer.form.heads; }));
  gguf.set(keys::kMlpWidth, by_layer(layers, [](const GemmaLayer& layer) { return layer.hidden; }));

  std::vector<int> windows(layers.size());
  std::ranges::transform(layers, windows.begin(), [](const GemmaLayer& layer) { return layer.form.window; });
  gguf.set_windows(windows);
  for (const SettingKey key : {keys::kWindow, kBorrowers}) gguf.set(key, GgufValue::count(settings.count_or_zero(key)));
  gguf.set({.gguf = "embedding_length_per_layer_input"}, GgufValue::count(layer_embedding_width(source.weights)));
  gguf.set(keys::kLogitCap, GgufValue::number(read_soft_cap(settings, keys::kLogitCap)));
  if (settings.flag({"enable_moe_block"})) describe_experts(source, gguf, kGemmaExperts);
}

}  // namespace

Architecture gemma4_architecture() {
  return {.names = {"gemma4", "gemma4_text", "gemma4_unified_text"},
          .build = build,
          .tensor_names = {{"post_attention_layernorm", "post_attention_norm"},
                           {"pre_feedforward_layernorm_2", "pre_ffw_norm_2"},
                           {"pre_feedforward_layernorm", "ffn_norm"},
                           {"post_feedforward_layernorm", "post_ffw_norm"},
                           {"layer_scalar", "layer_output_scale.weight"},
                           {"embed_tokens_per_layer", "per_layer_token_embd"},
                           {"per_layer_model_projection", "per_layer_model_proj"},
                           {"per_layer_projection_norm", "per_layer_proj_norm"},
                           {"per_layer_input_gate", "inp_gate"},
                           {"per_layer_projection", "proj"},
                           {"post_per_layer_input_norm", "post_norm"},
                           {"router.proj", "ffn_gate_inp"},
                           {"router.scale", "ffn_gate_inp.scale"},
                           {"router.per_expert_scale", "ffn_down_exps.scale"},
                           {".experts.", ".mlp.experts."}},
          .defaults = {{"sliding_window", 512}, {"max_position_embeddings", 131072}},
          .describe = describe};
}

}  // namespace myna
