#pragma once

#include "formats/model_settings.h"
#include "llm/models/gguf_builder.h"
#include "nn/rope.h"
#include "nn/weights.h"

namespace myna {

// Reads the base and the scaling from GGUF or from either spelling of config.json. `trained_context` is the model's
// own limit, and `wanted_context`, unless it is 0, may choose LongRoPE's short factors.
ScaledRope read_rope(const ModelSettings& settings, const Weights& weights, int head_size, int trained_context,
                     int wanted_context);

void describe_rope(const NetworkSource& source, const ModelSizes& sizes, GgufBuilder& gguf);

}  // namespace myna
