#include "llm/models/rope_settings.h"

#include <algorithm>
#include <cmath>
#include <tuple>

#include "core/error.h"

namespace myna {
namespace {

using keys::kOriginalContext;

constexpr SettingKey kFactor{"factor", "rope.scaling.factor"};
constexpr SettingKey kBase{"rope_theta", "rope.freq_base"};
constexpr SettingKey kRotated{"partial_rotary_factor", "rope.dimension_count"};
constexpr SettingKey kFewTurns{"beta_slow", "rope.scaling.yarn_beta_slow"};
constexpr SettingKey kManyTurns{"beta_fast", "rope.scaling.yarn_beta_fast"};
constexpr SettingKey kYarnMagnitude{"attention_factor", "rope.scaling.yarn_attn_factor"};
constexpr SettingKey kMagnitude{.gguf = "rope.scaling.attn_factor"};
constexpr double kUsualBase = 10000;
constexpr double kUsualManyTurns = 32;

SettingKey type_key(const ModelSettings& settings) {
  return {settings.has({"rope_type"}) ? "rope_type" : "type", "rope.scaling.type"};
}

std::string scaling_type(const ModelSettings& settings) {
  const std::string type = settings.text(type_key(settings), settings.is_gguf() ? "linear" : "default");
  return type == "su" ? "longrope" : type;
}

int rotated_channels(const ModelSettings& settings, int head_size) {
  if (scaling_type(settings) == "proportional") return head_size;
  const double channels = std::floor(settings.is_gguf() ? settings.positive(kRotated, head_size)
                                                        : settings.positive(kRotated, 1) * head_size);
  if (channels < 2 || channels > head_size || std::fmod(channels, 2) != 0)
    settings.refuse(kRotated, fmt::format("it to turn an even number of a head's {} channels", head_size));
  return static_cast<int>(channels);
}

Rope unscaled_rope(const ModelSettings& settings, int head_size) {
  return {settings.positive(kBase, kUsualBase), rotated_channels(settings, head_size)};
}

std::vector<double> factor_tensor(const Weights& weights, std::string_view name, int pairs) {
  const std::vector<float> factors = weights[name].floats("weight", {pairs});
  return {factors.begin(), factors.end()};
}

Rope::Blend read_blend(const ModelSettings& settings, double factor, int original_context, SettingKey few,
                       SettingKey many, double default_many) {
  const Rope::Blend blend{factor, static_cast<double>(original_context), settings.positive(few, 1),
                          settings.positive(many, default_many)};
  if (blend.many_turns < blend.few_turns) settings.refuse(many, fmt::format("at least {}", blend.few_turns));
  return blend;
}

void apply_llama3(const ModelSettings& settings, ScaledRope& scaled) {
  scaled.rope.blend_by_turns(read_blend(settings, settings.positive(kFactor), settings.count(kOriginalContext),
                                        {"low_freq_factor"}, {"high_freq_factor"}, 4));
}

// Gemma 4's pairs span the whole head, and only the fastest of them turn.
int turning_pairs(const ModelSettings& settings, int pairs) {
  return static_cast<int>(std::min(settings.positive(kRotated, 1), 1.0) * pairs);
}

double stretch(const ModelSettings& settings, int context, int original_context) {
  return settings.positive(kFactor, static_cast<double>(context) / original_context);
}

int stretched_context(double factor, int original_context) {
  return static_cast<int>(std::min<double>(factor * original_context, ModelSettings::kMaxCount));
}

double usual_yarn_magnitude(double factor, double weight = 1) {
  return 1 + 0.1 * weight * std::log(std::max(factor, 1.0));
}

double yarn_magnitude(const ModelSettings& settings, double factor) {
  settings.require_default({.gguf = "rope.scaling.yarn_ext_factor"}, 1.0);
  if (!settings.has(keys::kYarnAbove)) settings.require_default({.gguf = keys::kYarnBelow.gguf}, 0.0);
  const auto magnitude = [&](double weight) { return usual_yarn_magnitude(factor, weight); };
  const double above = settings.number(keys::kYarnAbove, 0);
  const double below = settings.number(keys::kYarnBelow, 0);
  const double usual = above > 0 && below > 0 ? magnitude(above) / magnitude(below) : magnitude(1);
  const double given = settings.positive(kYarnMagnitude, usual);
  // GGUF's key also receives vLLM's attn_factor, a fraction that neither transformers nor llama.cpp applies.
  return settings.is_gguf() && given < 1 ? usual : given;
}

void apply_yarn(const ModelSettings& settings, ScaledRope& scaled) {
  const int original = settings.count(kOriginalContext, scaled.context);
  const double factor = stretch(settings, scaled.context, original);
  scaled.rope.blend_by_index(read_blend(settings, factor, original, kFewTurns, kManyTurns, kUsualManyTurns),
                             settings.flag(keys::kYarnWholePairs, true));
  scaled.rope.amplify(yarn_magnitude(settings, factor));
  // Qwen's instructions add the scaling to config.json and leave the limit as it was.
  scaled.context = std::max(scaled.context, stretched_context(factor, original));
}

double longrope_magnitude(const ModelSettings& settings, int context) {
  const int original = settings.count(kOriginalContext);
  const double factor = stretch(settings, context, original);
  return settings.positive({"attention_factor"}, factor > 1 ? std::sqrt(1 + std::log(factor) / std::log(original)) : 1);
}

// transformers changes factors as a text outgrows the original context. A cache cannot, so one set is chosen at load.
void apply_longrope(const ModelSettings& settings, const Weights& weights, int wanted_context, ScaledRope& scaled) {
  const int original = settings.count(kOriginalContext);
  const bool is_long = (wanted_context > 0 ? wanted_context : scaled.context) > original;
  const int pairs = scaled.rope.pairs();
  if (settings.is_gguf()) {
    scaled.rope.slow_down(factor_tensor(weights, is_long ? "rope_factors_long" : "rope_factors_short", pairs));
    weights.ignore("rope_factors_");
  } else {
    scaled.rope.slow_down(settings.numbers({is_long ? "long_factor" : "short_factor"}, pairs));
    scaled.rope.amplify(longrope_magnitude(settings, scaled.context));
  }
  if (!is_long) scaled.context = std::min(scaled.context, original);
}

void add_factors(std::string name, std::vector<float> factors, GgufBuilder& gguf) {
  const std::int64_t pairs = std::ssize(factors);
  gguf.add(computed_source(std::move(name), std::move(factors), {pairs}));
}

void describe_llama3(const ModelSettings& settings, Ops& ops, int head_size, GgufBuilder& gguf) {
  ScaledRope scaled{unscaled_rope(settings, head_size)};
  std::vector<float> factors = ops.download(scaled.rope.upload(ops).frequencies);
  apply_llama3(settings, scaled);
  std::ranges::transform(factors, ops.download(scaled.rope.upload(ops).frequencies), factors.begin(), std::divides());
  add_factors("rope_freqs.weight", std::move(factors), gguf);
}

// llama.cpp stops a pair by slowing it down beyond notice.
void describe_proportional(const ModelSettings& settings, int pairs, GgufBuilder& gguf) {
  std::vector<float> factors(turning_pairs(settings, pairs), static_cast<float>(settings.positive(kFactor, 1)));
  factors.resize(pairs, 1e30F);
  add_factors("rope_freqs.weight", std::move(factors), gguf);
}

void describe_yarn(const ModelSettings& settings, int context, std::optional<double> implied, GgufBuilder& gguf) {
  const int original = settings.count(kOriginalContext, context);
  const double factor = stretch(settings, context, original);
  const double magnitude = yarn_magnitude(settings, factor);
  const double usual_magnitude = implied.value_or(usual_yarn_magnitude(factor));
  gguf.require_implied(magnitude >= 1 || magnitude == usual_magnitude, kYarnMagnitude.json);
  const bool whole_pairs = settings.flag(keys::kYarnWholePairs, true);
  gguf.set(keys::kYarnWholePairs, GgufValue::flag(whole_pairs));
  if (!whole_pairs) gguf.warn_that_llama_cpp_ignores("YaRN without truncation");
  gguf.set(kOriginalContext, GgufValue::count(original));
  gguf.set(kFactor, GgufValue::number(factor));
  gguf.note_stretched_context(stretched_context(factor, original));
  for (const auto& [key, value, usual] :
       {std::tuple(kFewTurns, settings.positive(kFewTurns, 1), 1.0),
        std::tuple(kManyTurns, settings.positive(kManyTurns, kUsualManyTurns), kUsualManyTurns),
        std::tuple(kYarnMagnitude, magnitude, usual_magnitude)}) {
    if (value != usual || settings.has(key)) gguf.set(key, GgufValue::number(value));
    if (value != usual) gguf.warn_that_llama_cpp_ignores(key.json);
  }
}

void describe_longrope(const ModelSettings& settings, const ModelSizes& sizes, GgufBuilder& gguf) {
  gguf.set(kOriginalContext, GgufValue::count(settings.count(kOriginalContext)));
  gguf.set(kMagnitude, GgufValue::number(longrope_magnitude(settings, sizes.context)));
  for (const std::string_view length : {"long", "short"}) {
    const auto factors =
        settings.numbers({fmt::format("{}_factor", length)}, rotated_channels(settings, sizes.head_size) / 2);
    add_factors(fmt::format("rope_factors_{}.weight", length), {factors.begin(), factors.end()}, gguf);
  }
}

}  // namespace

ModelSettings rope_settings(const ModelSettings& model) {
  return model.lifting("rope_parameters").lifting("full_attention").lifting("rope_scaling");
}

void require_rope_settings(const ModelSettings& settings) {
  if (settings.is_gguf() || settings.has_any_under("rope_parameters") || settings.has_any_under("rope_scaling")) return;
  settings.refuse({"rope_parameters"}, "the settings of RoPE");
}

ScaledRope read_rope(const ModelSettings& model_settings, const Weights& weights, int head_size, int trained_context,
                     int wanted_context) {
  const ModelSettings settings = rope_settings(model_settings);
  ScaledRope scaled{unscaled_rope(settings, head_size), trained_context};
  const std::string type = scaling_type(settings);
  if (type == "longrope" || weights.has("rope_factors_long.weight")) {
    apply_longrope(settings, weights, wanted_context, scaled);
  } else if (type == "linear") {
    const double in_old_gguf = settings.positive({.gguf = "rope.scale_linear"}, 1);
    scaled.rope.slow_down(settings.number(kFactor, 0) == 0 ? in_old_gguf : settings.positive(kFactor));
  } else if (type == "llama3") {
    apply_llama3(settings, scaled);
  } else if (type == "yarn") {
    apply_yarn(settings, scaled);
  } else if (type == "proportional" && !settings.is_gguf()) {
    scaled.rope.slow_down(settings.positive(kFactor, 1));
    scaled.rope.stop_from(turning_pairs(settings, scaled.rope.pairs()));
  } else if (type != "default" && type != "none") {
    settings.refuse(type_key(settings), "default, linear, llama3, yarn, longrope or proportional");
  }

  // GGUF holds Llama 3's scaling and LongRoPE's magnitude already worked out.
  if (weights.has("rope_freqs.weight"))
    scaled.rope.slow_down(factor_tensor(weights, "rope_freqs", scaled.rope.pairs()));
  scaled.rope.amplify(settings.positive(kMagnitude, 1));
  return scaled;
}

double local_rope_base(const ModelSettings& model_settings) {
  const ModelSettings settings = model_settings.lifting("rope_parameters");
  settings.require_default({"sliding_attention.rope_type"}, "default");
  return settings.positive({"sliding_attention.rope_theta"}, settings.positive(keys::kLocalBase, kUsualBase));
}

std::vector<double> flags_skipping_every(int interval, int layers) {
  std::vector<double> flags(layers, 1);
  for (int layer = interval - 1; layer < layers; layer += interval) flags[layer] = 0;
  return flags;
}

std::vector<double> read_rope_flags(const ModelSettings& settings, int layers) {
  if (settings.has({"no_rope_layers"})) return settings.numbers({"no_rope_layers"}, layers);
  return flags_skipping_every(settings.count({"no_rope_layer_interval"}, kUsualRopeInterval), layers);
}

double yarn_growth(const ModelSettings& model_settings, int context, double weight) {
  const ModelSettings settings = rope_settings(model_settings);
  if (scaling_type(settings) != "yarn") return 1;
  return usual_yarn_magnitude(stretch(settings, context, settings.count(kOriginalContext, context)), weight);
}

void describe_rope(const NetworkSource& source, const ModelSizes& sizes, GgufBuilder& gguf,
                   std::optional<double> yarn_magnitude) {
  const ModelSettings settings = rope_settings(source.settings);
  gguf.set(kBase, GgufValue::number(settings.positive(kBase, kUsualBase)));
  gguf.set(kRotated, GgufValue::count(rotated_channels(settings, sizes.head_size)));
  const std::string type = scaling_type(settings);
  if (type == "linear" || type == "yarn") gguf.set(type_key(settings), GgufValue::text(type));
  if (type == "linear") gguf.set(kFactor, GgufValue::number(settings.number(kFactor, 0)));
  if (type == "default" && settings.has(kOriginalContext))  // Phi-3's files have it even without scaling.
    gguf.set(kOriginalContext, GgufValue::count(settings.count(kOriginalContext)));
  if (type == "llama3") describe_llama3(settings, source.ops, sizes.head_size, gguf);
  if (type == "yarn") describe_yarn(settings, sizes.context, yarn_magnitude, gguf);
  if (type == "proportional") describe_proportional(settings, sizes.head_size / 2, gguf);
  if (type == "longrope") describe_longrope(settings, sizes, gguf);
}

}  // namespace myna
