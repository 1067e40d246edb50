#pragma once

#include "nn/weights.h"
#include "tts/piper/duration_predictor.h"
#include "tts/piper/flow.h"
#include "tts/piper/generator.h"
#include "tts/piper/text_encoder.h"

namespace myna::piper {

// VITS (Kim et al., arXiv 2106.06103), as Piper exports it.
struct Network {
  int speaker_count() const { return speakers.empty() ? 1 : speakers.rows; }

  // Empty for a voice with one speaker.
  Tensor speaker(int id) const { return speakers.empty() ? Tensor{} : speakers.slice_rows(id, 1); }

  int width;  // Of an id's hidden state, and of a latent frame.
  Buffer speakers;
  TextEncoder encoder;
  DurationPredictor durations;
  Flow flow;
  Generator generator;
};

// `precision` is that of the flow and the generator. Rounding anything earlier would move durations by whole frames.
Network load_network(Ops& ops, const ModelFile& stored, Precision precision);

}  // namespace myna::piper
