#pragma once

#include "tts/kokoro/decoder.h"
#include "tts/kokoro/harmonic_source.h"
#include "tts/kokoro/vocoder.h"

namespace myna::kokoro {

inline constexpr int kSymbols = 178;

struct Network {
  DurationPredictor durations;
  ContourPredictor contours;
  TextEncoder text_encoder;
  Decoder decoder;
  HarmonicSource source;
  Vocoder vocoder;
};

bool is_kokoro(const ModelFile& file);

// Durations are rounded to whole frames, so all that decides them is in float32, whatever the precision.
Network load_network(Ops& ops, const ModelFile& file, Precision precision);

}  // namespace myna::kokoro
