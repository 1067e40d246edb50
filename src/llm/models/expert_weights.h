#pragma once

#include <string_view>

#include "llm/models/gguf_builder.h"
#include "llm/models/network_builder.h"

namespace myna {

// What an architecture implies about its experts. Their tensors may have any of these layouts, which the names tell:
//   ffn_gate_exps, ffn_up_exps and ffn_down_exps  stacks of [experts, outputs, inputs], each with an optional bias
//   ffn_gate_up_exps and ffn_down_exps            the same, with the first two fused
//   mlp.experts.N.gate_proj and so on             a matrix for each expert
struct ExpertForm {
  SettingKey hidden{"moe_intermediate_size", "expert_feed_forward_length"};  // The width within an expert.
  Activation activation = Activation::silu;

  Routing::Scoring scoring = Routing::Scoring::softmax;
  bool renormalize = true;
  int groups = 1;
  int active_groups = 1;
  double scale = 1;  // Of every share.

  // How a folder's stacks differ from GGUF's.
  bool interleaved = false;  // In a fused one, the rows of the gate alternate with the others.
  bool transposed = false;   // They are [experts, inputs, outputs], unless they are quantized.
  bool stays_fused = false;  // llama.cpp's converter leaves a fused one as it is.
};

// For experts whose width has the MLP's key, as in Mixtral and Granite.
inline constexpr ExpertForm kExpertsAsWideAsMlp{.hidden = keys::kMlpWidth};

// The scoring, the renormalizing, the groups and the scale, as far as the settings give them.
ExpertForm read_routing(const ModelSettings& settings, ExpertForm usual);

inline bool has_experts(const Weights& block) { return block.has("ffn_gate_inp.weight"); }

// A block's router and experts. If the block has them, also the router's bias for choosing (exp_probs_b), the experts'
// own scales (ffn_down_exps.scale), and the shared expert (ffn_*_shexp) with its share.
MixtureOfExperts read_experts(const ModelSettings& settings, const Weights& block, Norm norm,
                              const ExpertForm& form = {});

// The layer's experts if it has any, and otherwise its MLP, after the norm of that name.
Sublayer experts_or_mlp(const NetworkSource& source, const NetworkBuilder& model, int layer,
                        const ExpertForm& form = {}, std::string_view norm = "ffn_norm");

// Writes the experts' counts and their width, and gives their tensors GGUF's layout.
void describe_experts(const NetworkSource& source, GgufBuilder& gguf, const ExpertForm& form = {});

// Writes what `read_routing` reads, how many dense layers lead, and how many experts are shared.
void describe_routing(const NetworkSource& source, GgufBuilder& gguf, const ExpertForm& form);

// For an architecture in which llama.cpp expects experts in every layer from `first` on.
void warn_of_dense_layers(const NetworkSource& source, GgufBuilder& gguf, int first = 0);

}  // namespace myna
