#include "llm/models/network_builder.h"

#include <limits>

#include "core/error.h"
#include "llm/models/checkpoint.h"
#include "llm/models/rope_settings.h"

namespace myna {
namespace {

void refuse_other_arithmetic(const ModelSettings& settings, const ModelSizes& sizes,
                             std::initializer_list<std::string_view> understood) {
  const auto require_default = [&](const SettingKey& key, int value) {
    if (std::ranges::count(understood, key.gguf) == 0) settings.require_default(key, value);
  };
  require_default({"is_causal", "attention.causal"}, 1);
  require_default({"use_bidirectional_attention"}, 0);
  require_default({"attn_logit_softcapping", "attn_logit_softcapping"}, 0);
  require_default({"final_logit_softcapping", "final_logit_softcapping"}, 0);
  require_default(keys::kValueSize, sizes.head_size);
  for (const std::string_view key : {"attention.scale", "attention.clamp_kqv", "attention.max_alibi_bias",
                                     "embedding_scale", "residual_scale", "logit_scale"}) {
    require_default({.gguf = key}, 0);
  }
  require(!settings.has_any_under("per_layer_config"), "{}: Myna does not support per_layer_config", settings.file());
}

// The first or the second `head_size` rows of each head's two.
RowChoice half_of_each_head(const ModelSizes& sizes, int half) {
  return {sizes.heads * sizes.head_size,
          [half, size = sizes.head_size](int row) { return (row / size * 2 + half) * size + row % size; }};
}

}  // namespace

// Channels j and j + size / 2 of a head become 2j and 2j + 1.
RowOrder paired_channels(int head_size) {
  return [head_size, half = head_size / 2](int row) {
    const int channel = row % head_size;
    return row - channel + 2 * (channel % half) + channel / half;
  };
}

bool ties_embeddings(const NetworkSource& source) {
  return source.settings.flag({"tie_word_embeddings"}, !source.weights.has("output.weight"));
}

ModelSizes ModelSizes::read(const ModelSettings& settings) {
  ModelSizes sizes;
  sizes.layers = settings.count(keys::kLayers, {}, kMaxLayers);
  sizes.width = settings.count(keys::kWidth, {}, kMaxWidth);
  sizes.heads = settings.count(keys::kHeads, {}, kMaxHeads);
  sizes.key_heads = settings.count(keys::kKeyHeads, sizes.heads, kMaxHeads);
  sizes.head_size = settings.count(keys::kHeadSize, sizes.width / sizes.heads);
  sizes.context = settings.count(keys::kContext);
  sizes.epsilon = static_cast<float>(settings.positive(keys::kRmsEpsilon, 1e-6));
  return sizes;
}

NetworkBuilder::NetworkBuilder(const NetworkSource& source, const ModelSizes& sizes,
                               std::initializer_list<std::string_view> understood)
    : source_(source), sizes_(sizes) {
  if (sizes.key_heads > 0) {
    const std::string& file = source.settings.file();
    require(sizes.heads % sizes.key_heads == 0, "{}: {} heads cannot share {} key heads evenly", file, sizes.heads,
            sizes.key_heads);
    require_head_size(file, sizes.head_size);
  }
  refuse_other_arithmetic(source.settings, sizes, understood);
  network_.context_length = sizes.context;
  network_.key_width = sizes.key_heads * sizes.head_size;
  network_.layers = sizes.layers;
}

void NetworkBuilder::for_each_layer(const std::function<void(int)>& add_sublayers) {
  for (int layer = source_.part.first_layer; layer < std::min(source_.part.end_layer, sizes_.layers); ++layer)
    add_sublayers(layer);
}

std::vector<int> NetworkBuilder::windows(int window, const std::function<bool(int)>& slides) const {
  const ModelSettings& settings = source_.settings;
  const SettingKey key{"layer_types"};
  const auto kinds = settings.has(key) ? settings.texts(key, sizes_.layers) : std::vector<std::string>();
  std::vector<int> result(sizes_.layers);
  for (int layer = 0; layer < sizes_.layers; ++layer) {
    if (!kinds.empty() && kinds[layer] != "sliding_attention" && kinds[layer] != "full_attention")
      settings.refuse(key, "only full_attention and sliding_attention");
    if (kinds.empty() ? slides(layer) : kinds[layer] == "sliding_attention") result[layer] = window;
  }
  return result;
}

Norm NetworkBuilder::norm(const Weights& weights, std::string_view name, int width) const {
  return weights.rms_norm(name, width, sizes_.epsilon, added_to_scales_);
}

std::vector<JoinedPart> NetworkBuilder::query_key_value(const Weights& weights, const AttentionForm& form) const {
  const int queries = sizes_.heads * sizes_.head_size;
  const int keys = sizes_.key_heads * sizes_.head_size;
  const RowOrder in_gguf = form.pairs_in_gguf ? paired_channels(sizes_.head_size) : nullptr;
  std::vector<JoinedPart> parts{{"attn_q", queries, Bias::if_stored, {}, in_gguf},
                                {"attn_k", keys, Bias::if_stored, {}, in_gguf},
                                {"attn_v", keys, Bias::if_stored}};
  if (form.output_gate) {
    parts[0] = {"attn_q", 2 * queries, Bias::if_stored, half_of_each_head(sizes_, 0)};
  } else if (weights.has("attn_qkv.weight")) {
    const auto queries_and_keys = [=](int row) { return in_gguf && row < queries + keys ? in_gguf(row) : row; };
    parts = {{"attn_qkv", queries + 2 * keys, Bias::if_stored, {}, queries_and_keys}};
  }
  return parts;
}

SelfAttention NetworkBuilder::attention(int layer, const AttentionForm& form) const {
  const Weights weights = block(layer);
  const int queries = sizes_.heads * sizes_.head_size;
  SelfAttention attention{
      .norm = norm(layer, "attn_norm"),
      .qkv = weights.joined_linear(sizes_.width, query_key_value(weights, form)),
      .out = weights.linear("attn_output", {queries, sizes_.width, Bias::if_stored}),
      .rotary = form.rotary,
      .form = {.heads = sizes_.key_heads, .key_size = sizes_.head_size, .window = form.window},
  };
  if (form.head_norms) {
    attention.query_norm = norm(weights, "attn_q_norm", sizes_.head_size);
    attention.key_norm = norm(weights, "attn_k_norm", sizes_.head_size);
    const int pairs =
        form.rotary == SelfAttention::kNoRotary ? 0 : network_.stack.rotaries[form.rotary].frequencies.columns;
    balance_head_norms(source_.ops, attention.query_norm, attention.key_norm, pairs);
  }
  if (form.output_gate) {
    attention.gate =
        weights.joined_linear(sizes_.width, {{"attn_q", 2 * queries, Bias::if_stored, half_of_each_head(sizes_, 1)}});
  }
  return attention;
}

GatedLayers NetworkBuilder::gated_layers(int layer, Activation usual) const {
  const Weights weights = block(layer);
  const ModelSettings& settings = source_.settings;
  const int hidden = settings.count(keys::kMlpWidth, {}, ModelSizes::kMaxWidth);
  // Without a gate of its own, "ffn_up" holds the gate's rows and then its own.
  const auto half = [&](std::string_view name, int first) {
    if (weights.has("ffn_gate.weight")) return weights.linear(name, {sizes_.width, hidden, Bias::if_stored});
    return weights.joined_linear(sizes_.width,
                                 {{"ffn_up", 2 * hidden, Bias::if_stored, RowChoice::range(first, hidden)}});
  };
  return {.gate = half("ffn_gate", 0),
          .up = half("ffn_up", hidden),
          .down = weights.linear("ffn_down", {hidden, sizes_.width, Bias::if_stored}),
          .activation = read_activation(settings, keys::activation(usual), usual)};
}

int NetworkBuilder::add_rotary() {
  const int index = add_partial_rotary();
  const int turned = 2 * network_.stack.rotaries[index].frequencies.columns;
  require(turned == sizes_.head_size, "{}: RoPE turns {} channels of a head, expected all {}", source_.settings.file(),
          turned, sizes_.head_size);
  return index;
}

int NetworkBuilder::add_partial_rotary() {
  const ScaledRope scaled =
      read_rope(source_.settings, source_.weights, sizes_.head_size, sizes_.context, source_.wanted_context);
  network_.context_length = scaled.context;
  return add_rotary(scaled.rope);
}

int NetworkBuilder::add_rotary(const Rope& rope) {
  network_.stack.rotaries.push_back(rope.upload(source_.ops));
  return static_cast<int>(network_.stack.rotaries.size()) - 1;
}

void NetworkBuilder::add(SelfAttention attention) {
  attention.slot = reserve_cache(attention.form);
  add(Sublayer(std::move(attention)));
}

void NetworkBuilder::add(Sublayer sublayer) {
  network_.stack.sublayers.push_back(std::move(sublayer));
  source_.weights.release_file();
}

CacheSlot NetworkBuilder::reserve_cache(const PagedForm& form) {
  for (const int size : {form.key_size, form.value_size}) require_head_size(source_.settings.file(), size);
  return network_.stack.state.add_layer(form);
}

int NetworkBuilder::reserve_recurrent_floats(int count) {
  constexpr int kMaxFloats = 1 << 28;
  const int first = network_.stack.state.recurrent_floats;
  require(count <= kMaxFloats - first, "{}: the recurrent state is above the limit of {} values",
          source_.settings.file(), kMaxFloats);
  network_.stack.state.recurrent_floats += count;
  network_.stack.state.is_recurrent = true;
  return first;
}

LanguageNetwork NetworkBuilder::finish(const Weights& weights, Norm final_norm) {
  const ModelPart& part = source_.part;
  for (int layer = 0; layer < sizes_.layers; ++layer) {
    if (layer < part.first_layer || layer >= part.end_layer) block(layer).ignore("");
  }
  network_.stack.has_key_bias = block(0).has("attn_k.bias") || block(0).has("attn_qkv.bias");
  network_.final_norm = std::move(final_norm);
  if (part.has_ends) {
    add_ends(weights);
  } else {
    for (const std::string_view name : {"token_embd", "position_embd", "output"}) weights[name].ignore("");
  }
  return std::move(network_);
}

void NetworkBuilder::add_ends(const Weights& weights) {
  const int rows = weights.rows("token_embd.weight", ModelSettings::kMaxCount);
  const int padding = std::max(0, source_.tokenizer_size - rows);
  network_.embedding = weights.matrix("token_embd.weight", rows, sizes_.width, padding);

  if (ties_embeddings(source_)) {
    weights.ignore("output.weight");
    network_.output = {network_.embedding};
  } else if (padding > 0) {
    network_.output = {weights.matrix("output.weight", rows, sizes_.width, padding)};
  } else {
    network_.output = weights.linear("output", {sizes_.width, rows, Bias::none});
  }
  if (padding > 0) {
    std::vector<float> never_padding(rows);
    never_padding.resize(rows + padding, -std::numeric_limits<float>::infinity());
    network_.output.bias = source_.ops.constant(never_padding, rows + padding);
  }
}

}  // namespace myna
