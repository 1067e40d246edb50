#include "asr/parakeet/model.h"

#include <numeric>

#include "asr/parakeet/batch.h"
#include "asr/parakeet/checkpoint.h"
#include "asr/parakeet/languages.h"
#include "asr/parakeet/recording_state.h"

namespace myna {
namespace {

RecognizerAbilities abilities_of(const ParakeetVocabulary& vocabulary) {
  return {.languages = parakeet_languages(vocabulary),
          .hotwords = true,
          .longest_window = to_seconds(ParakeetConfig::kMaxFrames * ParakeetConfig::kFrameSamples)};
}

// Eight bits would blur the spectrogram, and the subsampling is 2% of the arithmetic.
Precision subsampling_precision(Precision precision) {
  return precision == Precision::int8 || precision == Precision::int4 ? Precision::int16 : precision;
}

}  // namespace

Parakeet::Parakeet(Ops& ops, const ParakeetCheckpoint& checkpoint, Precision precision)
    : Parakeet(ops, checkpoint, precision, Weights(ops, checkpoint.file, precision, parakeet_tensor_name)) {}

Parakeet::Parakeet(Ops& ops, const ParakeetCheckpoint& checkpoint, Precision precision, const Weights& weights)
    : config_(checkpoint.config),
      vocabulary_(checkpoint.pieces),
      abilities_(abilities_of(vocabulary_)),
      features_(ops, config_),
      subsampling_(weights["encoder.pre_encode"].in(subsampling_precision(precision)), ops, config_),
      encoder_(weights["encoder.layers"], ops, config_),
      transducer_(weights, ops, config_) {
  weights.require_all_used();
}

std::shared_ptr<RecordingState> Parakeet::open_recording(const TranscribeOptions& options) const {
  return std::make_shared<ParakeetRecordingState>(*this, options);
}

std::unique_ptr<WindowBatch> Parakeet::open_batch(Ops& ops, int most_windows) const {
  return std::make_unique<ParakeetBatch>(ops, *this, most_windows);
}

int Parakeet::frames_of(std::span<const float> samples) {
  return divide_up(static_cast<int>(samples.size()) / ParakeetConfig::kHop, ParakeetConfig::kSubsampling);
}

Tensor Parakeet::encode(Ops& ops, std::span<const std::span<const float>> clips) const {
  std::vector<int> lengths;
  for (const std::span<const float> clip : clips) lengths.push_back(frames_of(clip));
  const Tensor x = ops.temporary(std::reduce(lengths.begin(), lengths.end()), config_.width);
  for (int first = 0; const std::span<const float> clip : clips) {
    subsampling_(ops, features_(ops, clip), x.slice_rows(first, frames_of(clip)));
    first += frames_of(clip);
  }
  encoder_(ops, x, lengths);
  return x;
}

}  // namespace myna
