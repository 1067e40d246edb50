#include <fmt/format.h>

#include <algorithm>
#include <iterator>

#include "llm/models/architectures/architectures.h"
#include "nn/rwkv.h"

// RWKV 7. A folder has the layout of flash-linear-attention, in which its makers publish it.
namespace myna {
namespace {

constexpr SettingKey kRwkvEpsilon{"norm_eps", "attention.layer_norm_epsilon"};
constexpr SettingKey kRwkvHeadSize{"head_dim", "wkv.head_size"};
constexpr std::string_view kShifted = "rwkvag";  // The initials of what the token shifts feed, in TimeMix's order.
constexpr std::string_view kFusedBlends = "time_mix_lerp_fused.weight";

// The share of the token before in each channel, for one shift after another.
std::vector<float> time_mix_blends(const Weights& block, int width) {
  if (block.has(kFusedBlends)) return block.floats(kFusedBlends, {std::ssize(kShifted), width});
  std::vector<float> blends;
  for (const char input : kShifted)
    std::ranges::copy(block.floats(fmt::format("time_mix_lerp_{}", input), {width}), std::back_inserter(blends));
  return blends;
}

TokenShift token_shift(NetworkBuilder& model, const Weights& block, std::span<const float> blend) {
  std::vector<float> taps(blend.begin(), blend.end());
  for (const float share : blend) taps.push_back(1 - share);
  const int width = model.sizes().width;
  return {{block.tensor_of(taps, width)}, model.reserve_recurrent_floats(width)};
}

// These small layers are not rounded, since they steer the state, which keeps their errors.
Bottleneck bottleneck(const Weights& block, char initial, int width, Activation activation, Bias bias = Bias::present) {
  const auto name = [&](std::string_view ending) { return fmt::format("time_mix_{}{}", initial, ending); };
  const int rank = block.rows(name("1.weight"), ModelSizes::kMaxWidth);
  Bottleneck layers{block.unrounded().linear(name("1"), {width, rank, Bias::none}), activation,
                    block.unrounded().linear(name("2"), {rank, width, Bias::none})};
  if (bias == Bias::present) layers.up.bias = block.tensor(name("0.weight"), 1, width);
  return layers;
}

RwkvRule rwkv_rule(const ModelSettings& settings, const ModelSizes& sizes, const Weights& block) {
  const int width = sizes.width, size = settings.count(kRwkvHeadSize, {}, RwkvRule::kMaxHeadSize);
  if (width % size != 0) settings.refuse(kRwkvHeadSize, fmt::format("a divisor of the width, {}", width));
  const Weights::Shape bonus = settings.is_gguf() ? Weights::Shape{width} : Weights::Shape{width / size, size};
  return {.head_size = size,
          .removal_scale = block.tensor("time_mix_k_k.weight", 1, width),
          .rate_mix = block.tensor("time_mix_k_a.weight", 1, width),
          .bonus = block.tensor_of(block.floats("time_mix_r_k.weight", bonus), width),
          .norm = block.layer_norm("time_mix_ln", width, static_cast<float>(size) * sizes.epsilon)};
}

TimeMix time_mix(const ModelSettings& settings, NetworkBuilder& model, int layer) {
  const Weights block = model.block(layer);
  const int width = model.sizes().width;
  const LinearShape square{width, width, Bias::none};
  TimeMix mix{.norm = block.layer_norm("attn_norm", width, model.sizes().epsilon),
              .receptance = block.linear("time_mix_receptance", square),
              .key = block.linear("time_mix_key", square),
              .value = block.linear("time_mix_value", square),
              .decay = bottleneck(block, 'w', width, Activation::tanh),
              .rate = bottleneck(block, 'a', width, Activation::none),
              .gate = bottleneck(block, 'g', width, Activation::sigmoid, Bias::none),
              .rule = rwkv_rule(settings, model.sizes(), block),
              .out = block.linear("time_mix_output", square)};
  if (layer > 0) mix.first_share = bottleneck(block, 'v', width, Activation::none);
  const std::vector<float> blends = time_mix_blends(block, width);
  for (std::size_t i = 0; i < mix.shifts.size(); ++i)
    mix.shifts[i] = token_shift(model, block, std::span(blends).subspan(i * width, width));
  mix.state_offset = model.reserve_recurrent_floats(width * mix.rule.head_size);
  return mix;
}

ChannelMix channel_mix(NetworkBuilder& model, int layer) {
  const Weights block = model.block(layer);
  const int width = model.sizes().width, hidden = block.rows("channel_mix_key.weight", ModelSizes::kMaxWidth);
  return {.norm = block.layer_norm("attn_norm_2", width, model.sizes().epsilon),
          .shift = token_shift(model, block, block.floats("channel_mix_lerp_k.weight", {width})),
          .up = block.linear("channel_mix_key", {width, hidden, Bias::none}),
          .down = block.linear("channel_mix_value", {hidden, width, Bias::none})};
}

LanguageNetwork build(const NetworkSource& source) {
  source.settings.require_default({"hidden_act"}, "sqrelu");
  const ModelSizes sizes = ModelSizes::without_attention(source.settings, kRwkvEpsilon);
  NetworkBuilder model(source, sizes);
  // The first layer has nothing to blend its values with, but GGUF gives it the tensors for that.
  for (const std::string_view unused : {"time_mix_v0.", "time_mix_v1.", "time_mix_v2."}) model.block(0).ignore(unused);
  const Norm input_norm = source.weights.layer_norm("token_embd_norm", sizes.width, sizes.epsilon);

  model.for_each_layer([&](int layer) {
    if (layer == 0)
      model.add([input_norm](Ops& ops, const StackContext&, Tensor x) { ops.copy(ops.normalize(x, input_norm), x); });
    model.add(time_mix(source.settings, model, layer));
    model.add(channel_mix(model, layer));
  });
  LanguageNetwork network =
      model.finish(source.weights, source.weights.layer_norm("output_norm", sizes.width, sizes.epsilon));
  network.stack.carried_width = sizes.width;
  return network;
}

void arrange_block(const NetworkSource& source, int layer, int width, GgufBuilder& gguf) {
  const auto name = [&](std::string_view part) { return fmt::format("blk.{}.{}", layer, part); };
  for (const char input : kShifted) gguf.tensors.erase(name(fmt::format("time_mix_lerp_{}", input)));
  gguf.add(computed_source(name(kFusedBlends), time_mix_blends(source.weights["blk"][layer], width),
                           {std::ssize(kShifted), 1, 1, width}));
  SourceTensor& bonus = gguf.tensors.at(name("time_mix_r_k.weight"));
  bonus = computed_source(bonus.name, bonus.values(), {width});
}

void describe(const NetworkSource& source, GgufBuilder& gguf) {
  const ModelSizes sizes = ModelSizes::without_attention(source.settings, kRwkvEpsilon);
  const int head_size = source.settings.count(kRwkvHeadSize);
  gguf.set_architecture("rwkv7");
  gguf.set_sizes(sizes, kRwkvEpsilon);
  gguf.set(kRwkvHeadSize, GgufValue::count(head_size));
  if (static_cast<float>(head_size) * sizes.epsilon != 64 * 1e-5F)
    gguf.warn_that_llama_cpp_ignores("epsilon in the norms of its heads");
  for (int layer = 0; layer < sizes.layers; ++layer) arrange_block(source, layer, sizes.width, gguf);

  // llama.cpp wants the unused tensors of the first layer, in the shapes of those that give its learning rates.
  for (const int part : {0, 1, 2}) {
    SourceTensor unused = gguf.tensors.at(fmt::format("blk.0.time_mix_a{}.weight", part));
    unused.name = fmt::format("blk.0.time_mix_v{}.weight", part);
    gguf.add(std::move(unused));
  }
  const auto set_to_rows = [&](std::string_view key, std::string_view layer) {
    gguf.set({.gguf = key},
             GgufValue::count(gguf.tensors.at(fmt::format("blk.{}.{}.weight", sizes.layers - 1, layer)).rows()));
  };
  set_to_rows(keys::kMlpWidth.gguf, "channel_mix_key");
  set_to_rows("attention.decay_lora_rank", "time_mix_w1");
  set_to_rows("attention.iclr_lora_rank", "time_mix_a1");
  set_to_rows("attention.value_residual_mix_lora_rank", "time_mix_v1");
  set_to_rows("attention.gate_lora_rank", "time_mix_g1");
}

}  // namespace

Architecture rwkv7_architecture() {
  return {.names = {"rwkv7"},
          .build = build,
          .tensor_names = {{"model.embeddings", "token_embd"},
                           {"layers.0.pre_norm", "token_embd_norm"},
                           {"model.norm.", "output_norm."},
                           {"ffn_norm", "attn_norm_2"},
                           {"ffn.x_k", "channel_mix_lerp_k.weight"},
                           {"ffn.", "channel_mix_"},
                           {"attn.x_x", kFusedBlends},
                           {"attn.x_", "time_mix_lerp_"},
                           {"attn.r_proj", "time_mix_receptance"},
                           {"attn.k_proj", "time_mix_key"},
                           {"attn.v_proj", "time_mix_value"},
                           {"attn.o_proj", "time_mix_output"},
                           {"attn.g_norm", "time_mix_ln"},
                           {"attn.k_k", "time_mix_k_k.weight"},
                           {"attn.k_a", "time_mix_k_a.weight"},
                           {"attn.r_k", "time_mix_r_k.weight"},
                           {"attn.", "time_mix_"},
                           {"_lora.lora.0.weight", "1.weight"},
                           {"_lora.lora.2.weight", "2.weight"},
                           {"_lora.lora.2.bias", "0.weight"}},
          .defaults = {{"head_dim", 64}},
          .describe = describe};
}

}  // namespace myna
