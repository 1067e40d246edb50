#include "tts/kokoro/phrase_job.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/error.h"

namespace myna::kokoro {
namespace {

// A second takes 10 MB in the vocoder. Phrases are cut to about 20 s, so only damage comes near this.
constexpr int kLongestSeconds = 90;

}  // namespace

PhraseJob::PhraseJob(Ops& ops, const Network& network, std::vector<int> ids, std::span<const float> style, float speed,
                     Noise noise)
    : ops_(ops),
      network_(network),
      ids_(std::move(ids)),
      style_(ops.constant(style, kStyleWidth)),
      noise_(std::move(noise)) {
  const ScratchScope scratch(ops);
  encoded_ = kept(ops, network.durations.encode(ops, ids_, manner()));
  for (const float frames : network.durations.frames(ops, encoded_)) {
    require(!std::isnan(frames), "Kokoro's weights or voice are damaged: a duration is not a number");
    durations_.push_back(std::max(1, static_cast<int>(std::nearbyint(frames / speed))));
  }
}

void PhraseJob::decode() {
  std::vector<int> frame_ids;
  for (int id = 0; const int frames : durations_) frame_ids.insert(frame_ids.end(), frames, id++);
  const std::size_t seconds = frame_ids.size() * kFrameSamples / kSampleRate;
  require(seconds <= kLongestSeconds, "Kokoro's weights or voice are damaged: one phrase would last {} s", seconds);

  const ScratchScope scratch(ops_);
  const Contours contours = network_.contours(ops_, encoded_, frame_ids, manner());
  const Tensor text = ops_.gather_rows(network_.text_encoder(ops_, ids_), ops_.upload_table(frame_ids));
  const Tensor features = network_.decoder(ops_, text, contours, timbre());
  const Tensor excitation = network_.source(ops_, ops_.download(contours.pitch), noise_);
  vocoding_.emplace(ops_, network_.vocoder, features, excitation, timbre());
}

bool PhraseJob::step(std::vector<float>& samples) {
  if (!vocoding_) {
    decode();
  } else if (!vocoding_->done()) {
    vocoding_->step();
  } else {
    samples = vocoding_->samples();
    require(std::ranges::all_of(samples, [](float sample) { return std::isfinite(sample); }),
            "Kokoro's weights or voice are damaged: a sample is not a number");
    return false;
  }
  return true;
}

}  // namespace myna::kokoro
