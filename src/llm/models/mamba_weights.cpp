#include "llm/models/mamba_weights.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/error.h"
#include "core/transposed.h"

namespace myna {
namespace {

constexpr SettingKey kConvTaps{"conv_kernel", "ssm.conv_kernel"};
constexpr SettingKey kStateSize{"state_size", "ssm.state_size"};
constexpr SettingKey kInnerWidth{.gguf = "ssm.inner_size"};
constexpr SettingKey kStepRank{.gguf = "ssm.time_step_rank"};  // In Mamba 2 it counts the heads.
constexpr SettingKey kStateGroups{.gguf = "ssm.group_count"};
constexpr SettingKey kNormalizesSelection{.gguf = "ssm.dt_b_c_rms"};
constexpr SettingKey kSelectionEpsilon{"mixer_rms_eps"};
constexpr double kUsualSelectionEpsilon = 1e-6;

struct MambaSizes {
  int channels = 0;
  int taps = 0;
  int state_size = 0;
  int steps = 0;  // How many a row has: their rank in Mamba, and one for each head in Mamba 2.
  int groups = 1;
};

// The tensors give two of the sizes, because published settings contradict each other: Falcon Mamba's `expand` does not
// fit its `intermediate_size`.
MambaSizes mamba_sizes(const ModelSettings& settings, const Weights& block) {
  MambaSizes sizes{.channels = block.rows("ssm_d", ModelSizes::kMaxWidth),
                   .taps = settings.count(kConvTaps, {}, ModelSizes::kMaxTaps),
                   .state_size = settings.count(kStateSize, {}, StateSpace::kMaxStateSize)};
  sizes.steps = block.rows("ssm_x.weight", ModelSizes::kMaxWidth) - 2 * sizes.state_size;
  if (sizes.steps < 1) settings.refuse(kStateSize, "less than half of the rows that give the steps, b and c");
  return sizes;
}

MambaSizes mamba2_sizes(const ModelSettings& settings, const Mamba2Names& names) {
  constexpr int kMaxChannels = ModelSizes::kMaxWidth;
  const int width = settings.count(keys::kWidth, {}, ModelSizes::kMaxWidth);
  const MambaSizes sizes{
      .channels = settings.is_gguf() ? settings.count(kInnerWidth, {}, kMaxChannels)
                                     : width * settings.count({names.expansion}, {}, std::max(1, kMaxChannels / width)),
      .taps = settings.count({names.taps, kConvTaps.gguf}, {}, ModelSizes::kMaxTaps),
      .state_size = settings.count({names.state_size, kStateSize.gguf}, {}, StateSpace::kMaxStateSize),
      .steps = settings.count({names.heads, kStepRank.gguf}, {}, ModelSizes::kMaxHeads),
      .groups = settings.count({names.groups, kStateGroups.gguf}, {}, ModelSizes::kMaxHeads)};
  require(sizes.channels % sizes.steps == 0 && sizes.steps % sizes.groups == 0,
          "{}: {} channels cannot form {} equal heads in {} equal groups", settings.file(), sizes.channels, sizes.steps,
          sizes.groups);
  return sizes;
}

// transformers 5 writes infinity as an object, so that the list's items become keys of their own.
void require_unlimited_steps(const ModelSettings& settings) {
  settings.require_default({"time_step_limit.0"}, 0);
  settings.require_default({"time_step_limit.1"});
  const SettingKey key{"time_step_limit"};
  if (!settings.has(key)) return;
  const std::vector<double> limits = settings.numbers(key, 2);
  if (limits[0] > 0 || limits[1] < std::numeric_limits<float>::max()) settings.refuse(key, "0 and infinity");
}

bool normalizes_selection(const NetworkSource& source) {
  return source.architecture == "falcon_mamba" || source.settings.flag(kNormalizesSelection);
}

SelectiveMemory read_memory(const NetworkSource& source, NetworkBuilder& model, const Weights& block,
                            DepthwiseFilter filter, StateSpace space, int rates_per_head) {
  source.settings.require_default({"hidden_act"}, "silu");
  space.decay_rate = read_decay_rates(source, block, space.heads, rates_per_head);
  space.step_bias = block.tensor("ssm_dt.bias", 1, space.heads);
  space.skip = block.tensor("ssm_d", 1, space.heads);
  SelectiveMemory memory{std::move(filter), std::move(space)};
  memory.state_offset = model.reserve_recurrent_floats(memory.state_floats());
  return memory;
}

std::vector<Norm> read_group_norms(const NetworkSource& source, const Weights& block, const MambaSizes& sizes,
                                   float epsilon) {
  const int size = sizes.channels / sizes.groups;
  const std::vector<float> scales =
      block.floats("ssm_norm.weight",
                   source.settings.is_gguf() ? Weights::Shape{sizes.groups, size} : Weights::Shape{sizes.channels});
  std::vector<Norm> norms;
  for (std::span rest = scales; !rest.empty(); rest = rest.subspan(size))
    norms.push_back({.scale = source.ops.constant(rest.first(size), size), .epsilon = epsilon, .centered = false});
  return norms;
}

void describe_sizes(const MambaSizes& sizes, GgufBuilder& gguf) {
  gguf.set(kInnerWidth, GgufValue::count(sizes.channels));
  gguf.set(kConvTaps, GgufValue::count(sizes.taps));
  gguf.set(kStateSize, GgufValue::count(sizes.state_size));
  gguf.set(kStepRank, GgufValue::count(sizes.steps));
  for (auto& [name, tensor] : gguf.tensors) {
    if (name.ends_with("ssm_a")) tensor = changed_values(tensor, decay_rate_of);
  }
}

}  // namespace

float decay_rate_of(float logarithm) { return -std::exp(logarithm); }

Buffer read_decay_rates(const NetworkSource& source, const Weights& block, int heads, int rates_per_head) {
  std::vector<float> rates = block.floats("ssm_a", {heads, rates_per_head});
  if (!source.settings.is_gguf()) std::ranges::transform(rates, rates.begin(), decay_rate_of);
  return source.ops.constant(transposed(rates, heads), heads);
}

std::vector<Replacement> after_mixer_names(std::vector<Replacement> others) {
  others.insert(others.begin(), {{".mamba.", ".mixer."},
                                 {"mixer.in_proj", "ssm_in"},
                                 {"mixer.x_proj", "ssm_x"},
                                 {"mixer.dt_proj", "ssm_dt"},
                                 {"mixer.dt_bias", "ssm_dt.bias"},
                                 {"mixer.A_log", "ssm_a"},
                                 {"mixer.D", "ssm_d"},
                                 {"mixer.out_proj", "ssm_out"},
                                 {"mixer.conv1d", "ssm_conv1d"},
                                 {"mixer.norm", "ssm_norm"}});
  return others;
}

Mamba read_mamba(const NetworkSource& source, NetworkBuilder& model, int layer) {
  const Weights block = model.block(layer);
  const auto [channels, taps, state_size, rank, groups] = mamba_sizes(source.settings, block);
  const int width = model.sizes().width;
  // The two small layers that steer the scan are not rounded, since the state keeps their errors.
  Mamba mamba{.norm = model.norm(layer, "attn_norm"),
              .in = block.linear("ssm_in", {width, 2 * channels, Bias::none}),
              .selection = block.unrounded().linear("ssm_x", {channels, rank + 2 * state_size, Bias::none}),
              .steps = block.unrounded().linear("ssm_dt", {rank, channels, Bias::none}),
              .memory = read_memory(source, model, block, block.depthwise_conv("ssm_conv1d", channels, taps),
                                    {.heads = channels, .head_size = 1, .state_size = state_size}, state_size),
              .out = block.linear("ssm_out", {channels, width, Bias::none})};
  if (normalizes_selection(source)) {
    const auto epsilon = static_cast<float>(source.settings.positive(kSelectionEpsilon, kUsualSelectionEpsilon));
    mamba.step_norm = block.unscaled_rms_norm(rank, epsilon);
    mamba.b_and_c_norm = block.unscaled_rms_norm(state_size, epsilon);
  }
  return mamba;
}

Mamba2 read_mamba2(const NetworkSource& source, const Mamba2Names& names, NetworkBuilder& model, int layer,
                   float epsilon) {
  require_unlimited_steps(source.settings);
  const Weights block = model.block(layer);
  const MambaSizes sizes = mamba2_sizes(source.settings, names);
  const auto [channels, taps, state_size, heads, groups] = sizes;
  const int width = model.sizes().width, convolved = channels + 2 * groups * state_size;
  return {.norm = model.norm(layer, "attn_norm"),
          .in = block.linear("ssm_in", {width, channels + convolved + heads, Bias::none}),
          .memory = read_memory(source, model, block, block.depthwise_conv("ssm_conv1d", convolved, taps),
                                {heads, channels / heads, state_size, groups}, 1),
          .group_norms = read_group_norms(source, block, sizes, epsilon),
          .out = block.linear("ssm_out", {channels, width, Bias::none})};
}

void describe_mamba(const NetworkSource& source, GgufBuilder& gguf) {
  const ModelSettings& settings = source.settings;
  const MambaSizes sizes = mamba_sizes(settings, source.weights["blk"][0]);
  describe_sizes(sizes, gguf);
  gguf.set(kNormalizesSelection, GgufValue::flag(normalizes_selection(source)));
  gguf.require_implied(settings.positive(kSelectionEpsilon, kUsualSelectionEpsilon) == kUsualSelectionEpsilon,
                       kSelectionEpsilon.json);
  if (sizes.channels != 2 * settings.count(keys::kWidth))
    gguf.warnings.emplace_back("llama.cpp cannot load this model, as its Mamba layers do not have twice its width");
}

void describe_mamba2(const NetworkSource& source, const Mamba2Names& names, GgufBuilder& gguf) {
  const MambaSizes sizes = mamba2_sizes(source.settings, names);
  describe_sizes(sizes, gguf);
  gguf.set(kStateGroups, GgufValue::count(sizes.groups));
  for (auto& [name, tensor] : gguf.tensors) {
    if (name.ends_with("ssm_a") || name.ends_with("ssm_d"))
      tensor = computed_source(name, tensor.values(), {sizes.steps, 1});
    if (name.ends_with("ssm_norm.weight"))
      tensor = computed_source(name, tensor.values(), {sizes.groups, sizes.channels / sizes.groups});
  }
}

}  // namespace myna
