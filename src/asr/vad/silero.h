#pragma once

#include <array>
#include <span>
#include <vector>

#include "nn/weights.h"

namespace myna {

// Silero's voice activity detector, v5 and v6, at 16 kHz.
class SileroVad {
 public:
  static constexpr int kFrameSamples = 512;
  static constexpr int kContextSamples = 64;

  struct State {
    explicit State(Ops& ops);

    Buffer lstm;
    std::vector<float> samples;  // The last frame's end, which is the next one's context, and what has come since.
  };

  // From the safetensors of Silero's wheel, or whisper.cpp's file.
  SileroVad(Ops& ops, const ModelFile& file);

  // The probability of speech in each frame that these samples complete.
  std::vector<float> operator()(Ops& ops, State& state, std::span<const float> samples) const;

  // The same for a last frame that is incomplete, if there is one.
  std::vector<float> finish(Ops& ops, State& state) const;

 private:
  Tensor run(Ops& ops, Tensor frames, int count, Tensor lstm_state) const;

  Linear transform_;
  std::array<Linear, 4> convolutions_;
  Linear lstm_input_;
  Matrix lstm_recurrent_;
  Linear output_;
};

// The weights that are built into the program.
ModelFile default_vad_file();

}  // namespace myna
