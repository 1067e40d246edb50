#pragma once

#include "llm/models/gguf_builder.h"
#include "llm/models/network_builder.h"
#include "nn/latent_attention.h"

namespace myna {

// The sizes of latent attention.
struct LatentSizes {
  static LatentSizes read(const ModelSettings& settings);

  int rank = 0;    // Of the latent.
  int turned = 0;  // The channels of a head's query that RoPE turns.
  int unturned = 0;
  int value = 0;          // Of a head.
  bool is_paired = true;  // The channels that turn together are neighbours in the file.
};

// A layer's attention, with its place in the cache but without its rotary and its scale. The maps from the latent to
// the heads may be one tensor, as in a folder and in older GGUF files, or two.
LatentAttention read_latent_attention(NetworkBuilder& model, int layer, const LatentSizes& sizes);

// Writes the sizes, and splits each layer's maps in two.
void describe_latent_attention(const NetworkSource& source, GgufBuilder& gguf);

}  // namespace myna
