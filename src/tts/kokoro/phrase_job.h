#pragma once

#include <optional>
#include <span>
#include <vector>

#include "tts/kokoro/network.h"

namespace myna::kokoro {

// One phrase on its way from ids to samples, which all come with its last step.
class PhraseJob {
 public:
  // Settles the durations. `style` is a row of a voice: the timbre, and then the manner of speaking. `ops` and
  // `network` outlive the job.
  PhraseJob(Ops& ops, const Network& network, std::vector<int> ids, std::span<const float> style, float speed,
            Noise noise);

  const std::vector<int>& durations() const { return durations_; }  // In frames, of each id.

  // False once it has given the samples.
  bool step(std::vector<float>& samples);

 private:
  Tensor timbre() const { return style_.slice_rows(0, 1); }
  Tensor manner() const { return style_.slice_rows(1, 1); }
  void decode();

  Ops& ops_;
  const Network& network_;
  std::vector<int> ids_;
  Buffer style_;
  Noise noise_;

  Buffer encoded_;
  std::vector<int> durations_;
  std::optional<Vocoder::Pass> vocoding_;
};

}  // namespace myna::kokoro
