#pragma once

#include <array>
#include <memory>
#include <span>
#include <vector>

#include "nn/weights.h"

namespace myna {

// Silero's voice activity detector, v5 and v6, at 16 kHz. It always runs on the CPU, because its LSTM takes one frame
// after another and would leave nearly all of a GPU idle. A stream may use `ops()` or any other Ops of the CPU.
class SileroVad {
 public:
  static constexpr int kFrameSamples = 512;
  static constexpr int kContextSamples = 64;

  struct State {
    explicit State(Ops& ops);

    Buffer lstm;
    std::vector<float> samples;  // The last frame's end, which is the next one's context, and what has come since.
  };

  // From the safetensors of Silero's wheel, or whisper.cpp's file. `models` is where the models that it serves run. If
  // that is a GPU, or a CPU with many threads, it gets background threads.
  SileroVad(Ops& models, const ModelFile& file);

  // With Ops of its own. Each transcriber then runs it ahead of its models, on that many more threads.
  SileroVad(const ModelFile& file, int background_threads);

  Ops& ops() const { return ops_; }
  int background_threads() const { return background_threads_; }
  bool shares_cores_with_models() const { return own_ops_ == nullptr; }

  // The probability of speech in each frame that these samples complete.
  std::vector<float> operator()(Ops& ops, State& state, std::span<const float> samples) const;

  // The same for a last frame that is incomplete, if there is one.
  std::vector<float> finish(Ops& ops, State& state) const;

 private:
  SileroVad(Ops* shared, const ModelFile& file, int background_threads);

  Tensor run(Ops& ops, Tensor frames, int count, Tensor lstm_state) const;

  std::unique_ptr<Ops> own_ops_;
  Ops& ops_;
  int background_threads_;
  Linear transform_;
  std::array<Linear, 4> convolutions_;
  Linear lstm_input_;
  Matrix lstm_recurrent_;
  Linear output_;
};

// The weights that are built into the program.
ModelFile default_vad_file();

}  // namespace myna
