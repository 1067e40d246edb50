#pragma once

#include <string_view>
#include <vector>

#include "llm/models/gguf_builder.h"
#include "llm/models/network_builder.h"
#include "nn/mamba.h"

namespace myna {

// transformers holds the logarithm of a rate's magnitude, and GGUF the rate. The result is [rates_per_head, heads].
float decay_rate_of(float logarithm);
Buffer read_decay_rates(const NetworkSource& source, const Weights& block, int heads, int rates_per_head = 1);

// What an architecture's config.json calls the sizes of its Mamba 2 layers.
struct Mamba2Names {
  std::string_view expansion, taps, state_size, heads, groups;
};

// The replacements for the tensors of a layer that transformers calls "mixer" or "mamba", and then the `others`.
std::vector<Replacement> after_mixer_names(std::vector<Replacement> others);

// These bind a layer, and give it its place in a sequence's state. `epsilon` is that of the norm after the gate.
Mamba read_mamba(const NetworkSource& source, NetworkBuilder& model, int layer);
Mamba2 read_mamba2(const NetworkSource& source, const Mamba2Names& names, NetworkBuilder& model, int layer,
                   float epsilon);

// These write the layers' settings, and give their tensors GGUF's form.
void describe_mamba(const NetworkSource& source, GgufBuilder& gguf);
void describe_mamba2(const NetworkSource& source, const Mamba2Names& names, GgufBuilder& gguf);

}  // namespace myna
