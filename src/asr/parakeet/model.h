#pragma once

#include <span>
#include <vector>

#include "asr/parakeet/config.h"
#include "asr/parakeet/encoder.h"
#include "asr/parakeet/features.h"
#include "asr/parakeet/subsampling.h"
#include "asr/parakeet/transducer.h"
#include "asr/parakeet/vocabulary.h"
#include "asr/recognizer.h"

namespace myna {

struct ParakeetCheckpoint;

// NVIDIA's Parakeet TDT.
class Parakeet final : public Recognizer {
 public:
  Parakeet(Ops& ops, const ParakeetCheckpoint& checkpoint, Precision precision);

  const RecognizerAbilities& abilities() const override { return abilities_; }
  std::shared_ptr<RecordingState> open_recording(const TranscribeOptions& options) const override;
  std::unique_ptr<WindowBatch> open_batch(Ops& ops, int most_windows) const override;

  static int frames_of(std::span<const float> samples);

  // The encoder's output for each clip in turn, [their frames, width].
  Tensor encode(Ops& ops, std::span<const std::span<const float>> clips) const;

  const ParakeetConfig& config() const { return config_; }
  const ParakeetVocabulary& vocabulary() const { return vocabulary_; }
  const Transducer& transducer() const { return transducer_; }

 private:
  Parakeet(Ops& ops, const ParakeetCheckpoint& checkpoint, Precision precision, const Weights& weights);

  ParakeetConfig config_;
  ParakeetVocabulary vocabulary_;
  RecognizerAbilities abilities_;
  ParakeetFeatures features_;
  ParakeetSubsampling subsampling_;
  ParakeetEncoder encoder_;
  Transducer transducer_;
};

}  // namespace myna
