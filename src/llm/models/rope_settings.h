#pragma once

#include <optional>
#include <vector>

#include "formats/model_settings.h"
#include "llm/models/gguf_builder.h"
#include "nn/rope.h"
#include "nn/weights.h"

namespace myna {
namespace keys {

// These are among the `rope_settings`.
constexpr SettingKey kOriginalContext{"original_max_position_embeddings", "rope.scaling.original_context_length"};

// YaRN's magnitude is yarn_growth(above) / yarn_growth(below). GGUF has no key for the first, so an architecture that
// has the second assumes one.
constexpr SettingKey kYarnAbove{"mscale", "rope.scaling.yarn_mscale"};
constexpr SettingKey kYarnBelow{"mscale_all_dim", "rope.scaling.yarn_log_multiplier"};

// Whether YaRN's blend starts and ends at whole pairs. The GGUF key is Myna's own, as llama.cpp's always does.
constexpr SettingKey kYarnWholePairs{"truncate", "rope.scaling.yarn_truncate"};

constexpr SettingKey kLocalBase{"rope_local_base_freq", "rope.freq_base_swa"};

}  // namespace keys

// The settings with those of the global layers' RoPE on top, from either spelling of config.json.
ModelSettings rope_settings(const ModelSettings& model);

// For an architecture in which transformers gives a silent config.json a scaling.
void require_rope_settings(const ModelSettings& settings);

// Reads the base and the scaling from GGUF or from either spelling of config.json. `trained_context` is the model's
// own limit, and `wanted_context`, unless it is 0, may choose LongRoPE's short factors.
ScaledRope read_rope(const ModelSettings& settings, const Weights& weights, int head_size, int trained_context,
                     int wanted_context);

double local_rope_base(const ModelSettings& settings);  // Of Gemma's sliding layers, which are never scaled.

// SmolLM3 and Llama 4 give some layers no positions. These have 0 for each of those, and 1 for the others.
inline constexpr int kUsualRopeInterval = 4;
std::vector<double> flags_skipping_every(int interval, int layers);
std::vector<double> read_rope_flags(const ModelSettings& settings, int layers);

// 1 + 0.1 weight log(YaRN's factor), or 1 without YaRN.
double yarn_growth(const ModelSettings& settings, int context, double weight);

// `yarn_magnitude` is the one that llama.cpp gives the architecture, if that is not the usual one.
void describe_rope(const NetworkSource& source, const ModelSizes& sizes, GgufBuilder& gguf,
                   std::optional<double> yarn_magnitude = {});

}  // namespace myna
