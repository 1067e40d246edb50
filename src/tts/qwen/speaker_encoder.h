#pragma once

#include <span>
#include <vector>

#include "nn/weights.h"

namespace myna {

// A clip to the vector that tells the talker whose voice to use: ECAPA-TDNN, arXiv 2005.07143, without batch norm.
// `weights` has the official names, under "speaker_encoder". The samples are at 24 kHz, and at least 1280.
std::vector<float> encode_speaker(Ops& ops, const Weights& weights, int vector_size, std::span<const float> samples);

}  // namespace myna
