#include "tts/piper/phrase_job.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/error.h"

namespace myna::piper {
namespace {

constexpr float kMaxFramesPerId = 500;  // About 6 s. Speech never comes near it; damaged weights may.

int frames_of(float log_frames, float length_scale) {
  const float frames = std::ceil(std::exp(log_frames) * length_scale);
  require(!std::isnan(frames), "the voice's weights are damaged: a duration is not a number");
  return static_cast<int>(std::clamp(frames, 1.0F, kMaxFramesPerId));
}

// Durations are rounded up, so dividing the length scale by the speed would change the pace too little.
float paced_scale(std::span<const float> log_frames, const Delivery& delivery) {
  if (delivery.speed == 1) return delivery.length_scale;
  const auto total_at = [&](float scale) {
    int total = 0;
    for (const float each : log_frames) total += frames_of(each, scale);
    return total;
  };
  const double wanted = total_at(delivery.length_scale) / delivery.speed;
  float low = 0;
  float high = 16 * delivery.length_scale;
  for (int halving = 0; halving < 16; ++halving) {
    const float middle = (low + high) / 2;
    (total_at(middle) < wanted ? low : high) = middle;
  }
  return high;
}

}  // namespace

PhraseJob::PhraseJob(Ops& ops, const Network& network, std::span<const int> ids, const Delivery& delivery, Noise noise,
                     const ChunkSizes& chunks)
    : ops_(ops),
      network_(network),
      speaker_(network.speaker(delivery.speaker)),
      noise_(std::move(noise)),
      chunks_(chunks),
      latents_(ops.zeros(std::max(chunks_.first_flow, chunks_.flow) + Flow::kLookahead, network.width)),
      flow_pass_(ops),
      generator_pass_(ops) {
  const ScratchScope scratch(ops);
  const auto [hidden, prior] = network.encoder(ops, ids);
  prior_ = ops.download(prior);
  for (std::size_t row = 0; row < prior_.size(); row += prior.columns) {
    for (float& deviation : std::span(prior_).subspan(row + network.width, network.width)) {
      deviation = std::exp(deviation) * delivery.latent_noise;
    }
  }

  std::vector<float> draws(2 * ids.size());
  noise_(draws);
  for (float& draw : draws) draw *= delivery.duration_noise;
  const std::vector<float> log_frames = network.durations(ops, hidden, speaker_, draws);
  const float scale = paced_scale(log_frames, delivery);
  for (int id = 0; id < hidden.rows; ++id) frame_ids_.insert(frame_ids_.end(), frames_of(log_frames[id], scale), id);
}

Tensor PhraseJob::draw_frames(int count) {
  const int width = network_.width;
  std::vector<float> values(count * width);
  noise_(values);
  for (int frame = 0; frame < count; ++frame) {
    const float* mean = &prior_[frame_ids_[drawn_++] * 2 * width];
    const float* deviation = mean + width;
    float* row = &values[frame * width];
    for (int i = 0; i < width; ++i) row[i] = mean[i] + row[i] * deviation[i];
  }
  return ops_.upload(values, width);
}

void PhraseJob::run_flow() {
  const ScratchScope scratch(ops_);
  const Tensor drawn = draw_frames(std::min(drawn_ == 0 ? chunks_.first_flow : chunks_.flow, frames() - drawn_));
  flow_pass_.begin_chunk(drawn_ == frames());
  const Tensor flowed = network_.flow(flow_pass_, drawn, speaker_);
  waiting_ = latents_.slice_rows(0, flowed.rows);
  ops_.copy(flowed, waiting_);
}

void PhraseJob::step(std::vector<float>& samples) {
  while (waiting_.rows == 0) run_flow();
  // Chunks at most double the audio so far, so that playing the first ones covers the time to make the next.
  const int most = generated_ == 0 ? chunks_.generator : std::min(chunks_.generator, generated_);
  const Tensor chunk = waiting_.slice_rows(0, std::min(most, waiting_.rows));
  generated_ += chunk.rows;
  waiting_ = waiting_.slice_rows(chunk.rows, waiting_.rows - chunk.rows);

  const ScratchScope scratch(ops_);
  generator_pass_.begin_chunk(done());
  const std::vector<float> made = ops_.download(network_.generator(generator_pass_, chunk, speaker_));
  require(std::ranges::none_of(made, [](float sample) { return std::isnan(sample); }),
          "the voice's weights are damaged: a sample is not a number");
  samples.insert(samples.end(), made.begin(), made.end());
}

}  // namespace myna::piper
