#pragma once

#include "formats/model_settings.h"
#include "llm/models/gguf_builder.h"
#include "nn/gated_mlp.h"
#include "nn/weights.h"

namespace myna {

inline bool has_experts(const Weights& block) { return block.has("ffn_gate_inp.weight"); }

// A block's router and experts, whether each expert has tensors of its own or all are stacked.
MixtureOfExperts read_experts(const ModelSettings& settings, const Weights& block, Norm norm, bool renormalize);

// Writes the experts' settings, and stacks their tensors.
void describe_experts(const NetworkSource& source, GgufBuilder& gguf);

}  // namespace myna
