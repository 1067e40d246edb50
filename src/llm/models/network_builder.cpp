#include "llm/models/network_builder.h"

#include <limits>

#include "core/error.h"
#include "llm/models/checkpoint.h"
#include "llm/models/rope_settings.h"

namespace myna {
namespace {

void refuse_other_arithmetic(const ModelSettings& settings, const ModelSizes& sizes,
                             std::initializer_list<std::string_view> understood) {
  const auto is_understood = [&](std::string_view key) { return std::ranges::count(understood, key) > 0; };
  const auto require_default = [&](const SettingKey& key, int value) {
    if (!is_understood(key.gguf.empty() ? key.json : key.gguf)) settings.require_default(key, value);
  };
  require_default({"is_causal", "attention.causal"}, 1);
  require_default({"use_bidirectional_attention"}, 0);
  require_default(keys::kScoreCap, 0);
  require_default(keys::kLogitCap, 0);
  require_default(keys::kValueSize, sizes.head_size);
  for (const std::string_view key : {"attention.scale", "attention.clamp_kqv", "attention.max_alibi_bias",
                                     "embedding_scale", "residual_scale", "logit_scale"}) {
    require_default({.gguf = key}, 0);
  }
  require(is_understood("per_layer_config") || !settings.has_any_under("per_layer_config"),
          "{}: Myna does not support per_layer_config", settings.file());
}

// A hybrid's GGUF has a count for each layer, which is 0 where there is no attention.
int count_key_heads(const ModelSettings& settings, int heads) {
  if (!settings.has_list(keys::kKeyHeads)) return settings.count(keys::kKeyHeads, heads, ModelSizes::kMaxHeads);
  const std::int64_t most = std::ranges::max(settings.integers(keys::kKeyHeads, ModelSizes::kMaxLayers));
  if (most > ModelSizes::kMaxHeads) settings.refuse(keys::kKeyHeads, "counts of key heads");
  return static_cast<int>(std::max<std::int64_t>(most, 1));
}

// The first or the second `head_size` rows of each head's two.
RowChoice half_of_each_head(const ModelSizes& sizes, int half) {
  return {sizes.heads * sizes.head_size,
          [half, size = sizes.head_size](int row) { return (row / size * 2 + half) * size + row % size; }};
}

// A sublayer reserves its state just before it is added.
void mark_next_as_writing(DecoderStack& stack) {
  stack.writing_sublayers = static_cast<int>(stack.sublayers.size()) + 1;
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

ModelSizes read_layer_counts(const ModelSettings& settings) {
  const SettingKey key{settings.has({"num_mtp_layers"}) ? "num_mtp_layers" : "num_nextn_predict_layers",
                       "nextn_predict_layers"};
  const int listed = settings.count(keys::kLayers, {}, ModelSizes::kMaxLayers);
  const int guessing = settings.count_or_zero(key, settings.is_gguf() ? listed - 1 : ModelSizes::kMaxLayers);
  return {.layers = settings.is_gguf() ? listed - guessing : listed, .guessing_layers = guessing};
}

ModelSizes ModelSizes::read(const ModelSettings& settings) {
  ModelSizes sizes = read_layer_counts(settings);
  sizes.width = settings.count(keys::kWidth, {}, kMaxWidth);
  sizes.heads = settings.count(keys::kHeads, {}, kMaxHeads);
  sizes.key_heads = count_key_heads(settings, sizes.heads);
  sizes.head_size = settings.count(keys::kHeadSize, sizes.width / sizes.heads);
  sizes.context = settings.count(keys::kContext);
  sizes.epsilon = static_cast<float>(settings.positive(keys::kRmsEpsilon, 1e-6));
  return sizes;
}

ModelSizes ModelSizes::without_attention(const ModelSettings& settings, SettingKey epsilon) {
  constexpr int kEndless = 1 << 20;  // Nothing in such a model limits a text. This is llama.cpp's stand-in too.
  return {.layers = settings.count(keys::kLayers, {}, kMaxLayers),
          .width = settings.count(keys::kWidth, {}, kMaxWidth),
          .context = settings.count({.gguf = keys::kContext.gguf}, kEndless),
          .epsilon = static_cast<float>(settings.positive(epsilon, 1e-5))};
}

std::vector<int> windows_by_type(const ModelSettings& settings, int layers, int window,
                                 const std::function<bool(int)>& slides, std::string_view sliding) {
  const SettingKey key{"layer_types"};
  const auto kinds = settings.has(key) ? settings.texts(key, layers) : std::vector<std::string>();
  std::vector<int> result(layers);
  for (int layer = 0; layer < layers; ++layer) {
    if (!kinds.empty() && kinds[layer] != sliding && kinds[layer] != "full_attention")
      settings.refuse(key, fmt::format("only full_attention and {}", sliding));
    if (kinds.empty() ? slides(layer) : kinds[layer] == sliding) result[layer] = window;
  }
  return result;
}

std::vector<int> windows_by_pattern(const ModelSettings& settings, int layers, int usual_period) {
  const SettingKey& key = keys::kWindowPattern;
  const int window = settings.count_or_zero(keys::kWindow);
  return windows_by_type(settings, layers, window, [&](int layer) {
    if (settings.has_list(key)) return settings.numbers(key, layers)[layer] != 0;
    if (!settings.has_text(key)) return window > 0 && (layer + 1) % settings.count(key, usual_period) != 0;
    const std::string letters = settings.text(key);
    if (letters.empty() || letters.find_first_not_of("LG") != std::string::npos) settings.refuse(key, "Ls and Gs");
    return letters[layer % letters.size()] == 'L';
  });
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
  network_.layers = sizes.layers;
}

void NetworkBuilder::for_each_layer(const std::function<void(int)>& add_sublayers) {
  if (source_.add_other_layers) return source_.add_other_layers(*this, add_sublayers);
  for (int layer = source_.part.first_layer; layer < std::min(source_.part.end_layer, sizes_.layers); ++layer) {
    add_sublayers(layer);
    network_.layer_ends.push_back({static_cast<int>(network_.stack.sublayers.size()), network_.stack.state});
  }
}

Norm NetworkBuilder::norm(const Weights& weights, std::string_view name, int width) const {
  Norm result = weights.rms_norm(name, width, sizes_.epsilon, added_to_scales_);
  result.centered = centers_norms_;
  return result;
}

std::vector<JoinedPart> NetworkBuilder::query_key_value(const Weights& weights, const AttentionForm& form) const {
  const int queries = sizes_.heads * sizes_.head_size;
  const int keys = sizes_.key_heads * sizes_.head_size;
  const RowOrder in_gguf = form.pairs_in_gguf ? paired_channels(sizes_.head_size) : nullptr;
  std::vector<JoinedPart> parts{{"attn_q", queries, Bias::if_stored, {}, in_gguf},
                                {"attn_k", keys, Bias::if_stored, {}, in_gguf},
                                {"attn_v", keys, Bias::if_stored}};
  if (form.always_paired && weights.has("attn_qkv.weight")) {
    const auto order = [=, paired = paired_channels(sizes_.head_size)](int row) {
      return row < queries + keys ? paired(row) : row;
    };
    parts = {{"attn_qkv", queries + 2 * keys, Bias::if_stored, {queries + 2 * keys, order}}};
  } else if (form.always_paired) {
    for (JoinedPart& part : std::span(parts).first(2)) part.rows = {part.out, paired_channels(sizes_.head_size)};
  } else if (form.output_gate) {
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
      .norm = first_norm(layer, "attn_norm"),
      .qkv = weights.joined_linear(sizes_.width, query_key_value(weights, form)),
      .out = weights.linear("attn_output", {queries, sizes_.width, Bias::if_stored}),
      .rotary = form.rotary,
      .form = {.heads = sizes_.key_heads, .key_size = sizes_.head_size, .window = form.window},
  };
  if (form.head_norms) {
    attention.query_norm = norm(weights, "attn_q_norm", sizes_.head_size);
    attention.key_norm = norm(weights, "attn_k_norm", sizes_.head_size);
    const int pairs = form.rotary == SelfAttention::kNoRotary ? 0 : rotary(form.rotary).frequencies.columns;
    balance_head_norms(source_.ops, attention.query_norm, attention.key_norm, pairs);
  }
  if (form.output_gate) {
    attention.gate =
        weights.joined_linear(sizes_.width, {{"attn_q", 2 * queries, Bias::if_stored, half_of_each_head(sizes_, 1)}});
  }
  return attention;
}

GatedLayers NetworkBuilder::gated_layers(int layer, Activation usual) const {
  return gated_layers(layer, usual, source_.settings.count(keys::kMlpWidth, {}, ModelSizes::kMaxWidth));
}

GatedLayers NetworkBuilder::gated_layers(int layer, Activation usual, int hidden) const {
  const Weights weights = block(layer);
  const ModelSettings& settings = source_.settings;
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
  const int turned = 2 * rotary(index).frequencies.columns;
  require(turned == sizes_.head_size, "{}: RoPE turns {} channels of a head, expected all {}", source_.settings.file(),
          turned, sizes_.head_size);
  return index;
}

int NetworkBuilder::add_partial_rotary() {
  return add_scaled_rotary(
      read_rope(source_.settings, source_.weights, sizes_.head_size, sizes_.context, source_.wanted_context));
}

int NetworkBuilder::add_scaled_rotary(const ScaledRope& scaled) {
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
  mark_next_as_writing(network_.stack);
  return network_.stack.state.add_layer(form);
}

int NetworkBuilder::reserve_recurrent_floats(int count) {
  constexpr int kMaxFloats = 1 << 28;
  const int first = network_.stack.state.recurrent_floats;
  require(count <= kMaxFloats - first, "{}: the recurrent state is above the limit of {} values",
          source_.settings.file(), kMaxFloats);
  network_.stack.state.recurrent_floats += count;
  network_.stack.state.is_recurrent = true;
  mark_next_as_writing(network_.stack);
  return first;
}

LanguageNetwork NetworkBuilder::finish(const Weights& weights, Norm final_norm) {
  const ModelPart& part = source_.part;
  for (int layer = 0; layer < sizes_.layers + sizes_.guessing_layers; ++layer) {
    if (layer < part.first_layer || layer >= std::min(part.end_layer, sizes_.layers)) block(layer).ignore("");
  }
  network_.stack.has_outlying_keys = block(0).has("attn_k.bias") || block(0).has("attn_qkv.bias");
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
