#include "llm/models/rope_settings.h"

#include <algorithm>
#include <cmath>

#include "core/error.h"

namespace myna {
namespace {

constexpr SettingKey kFactor{"factor", "rope.scaling.factor"};
constexpr SettingKey kOriginalContext{"original_max_position_embeddings", "rope.scaling.original_context_length"};

int rotated_channels(const ModelSettings& settings, int head_size) {
  const SettingKey key{"partial_rotary_factor", "rope.dimension_count"};
  const double channels =
      std::floor(settings.is_gguf() ? settings.positive(key, head_size) : settings.positive(key, 1) * head_size);
  if (channels < 2 || channels > head_size || std::fmod(channels, 2) != 0)
    settings.refuse(key, fmt::format("it to turn an even number of a head's {} channels", head_size));
  return static_cast<int>(channels);
}

std::vector<double> factor_tensor(const Weights& weights, std::string_view name, int pairs) {
  const std::vector<float> factors = weights[name].floats("weight", {pairs});
  return {factors.begin(), factors.end()};
}

Rope::Blend read_blend(const ModelSettings& settings, double factor, int original_context, SettingKey few,
                       SettingKey many, double default_many) {
  const Rope::Blend blend{factor, static_cast<double>(original_context), settings.positive(few, 1),
                          settings.positive(many, default_many)};
  if (blend.many_turns <= blend.few_turns) settings.refuse(many, fmt::format("more than {}", blend.few_turns));
  return blend;
}

void apply_llama3(const ModelSettings& settings, ScaledRope& scaled) {
  scaled.rope.blend_by_turns(read_blend(settings, settings.positive(kFactor), settings.count(kOriginalContext),
                                        {"low_freq_factor"}, {"high_freq_factor"}, 4));
}

double yarn_magnitude(const ModelSettings& settings, double factor) {
  settings.require_default({.gguf = "rope.scaling.yarn_ext_factor"}, 1.0);
  settings.require_default({.gguf = "rope.scaling.yarn_log_multiplier"}, 0.0);
  const auto magnitude = [&](double weight) { return 1 + 0.1 * weight * std::log(std::max(factor, 1.0)); };
  const double above = settings.number({"mscale"}, 0);
  const double below = settings.number({"mscale_all_dim"}, 0);
  const double usual = above > 0 && below > 0 ? magnitude(above) / magnitude(below) : magnitude(1);
  const double given = settings.positive({"attention_factor", "rope.scaling.yarn_attn_factor"}, usual);
  // GGUF's key also receives vLLM's attn_factor, a fraction that neither transformers nor llama.cpp applies.
  return settings.is_gguf() && given < 1 ? usual : given;
}

void apply_yarn(const ModelSettings& settings, ScaledRope& scaled) {
  const int original = settings.count(kOriginalContext, scaled.context);
  const double factor = settings.positive(kFactor, static_cast<double>(scaled.context) / original);
  scaled.rope.blend_by_index(read_blend(settings, factor, original, {"beta_slow", "rope.scaling.yarn_beta_slow"},
                                        {"beta_fast", "rope.scaling.yarn_beta_fast"}, 32),
                             settings.flag({"truncate"}, true));
  scaled.rope.amplify(yarn_magnitude(settings, factor));
  // Qwen's instructions add the scaling to config.json and leave the limit as it was.
  scaled.context = static_cast<int>(std::clamp<double>(factor * original, scaled.context, ModelSettings::kMaxCount));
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
    const double factor = settings.positive(kFactor, static_cast<double>(scaled.context) / original);
    const double usual = factor > 1 ? std::sqrt(1 + std::log(factor) / std::log(original)) : 1;
    scaled.rope.amplify(settings.positive({"attention_factor"}, usual));
  }
  if (!is_long) scaled.context = std::min(scaled.context, original);
}

}  // namespace

ScaledRope read_rope(const ModelSettings& model_settings, const Weights& weights, int head_size, int trained_context,
                     int wanted_context) {
  const ModelSettings settings =
      model_settings.lifting("rope_parameters").lifting("full_attention").lifting("rope_scaling");
  const double base = settings.positive({"rope_theta", "rope.freq_base"}, 10000);
  ScaledRope scaled{Rope(base, rotated_channels(settings, head_size)), trained_context};

  const SettingKey type_key{settings.has({"rope_type"}) ? "rope_type" : "type", "rope.scaling.type"};
  const std::string type = settings.text(type_key, settings.is_gguf() ? "linear" : "default");
  if (type == "longrope" || type == "su" || weights.has("rope_factors_long.weight")) {
    apply_longrope(settings, weights, wanted_context, scaled);
  } else if (type == "linear") {
    const double in_old_gguf = settings.positive({.gguf = "rope.scale_linear"}, 1);
    scaled.rope.slow_down(settings.number(kFactor, 0) == 0 ? in_old_gguf : settings.positive(kFactor));
  } else if (type == "llama3") {
    apply_llama3(settings, scaled);
  } else if (type == "yarn") {
    apply_yarn(settings, scaled);
  } else if (type != "default" && type != "none") {
    settings.refuse(type_key, "default, linear, llama3, yarn or longrope");
  }

  // GGUF holds Llama 3's scaling and LongRoPE's magnitude already worked out.
  if (weights.has("rope_freqs.weight"))
    scaled.rope.slow_down(factor_tensor(weights, "rope_freqs", scaled.rope.pairs()));
  scaled.rope.amplify(settings.positive({.gguf = "rope.scaling.attn_factor"}, 1));
  return scaled;
}

}  // namespace myna
