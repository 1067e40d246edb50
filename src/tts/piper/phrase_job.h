#pragma once

#include <functional>
#include <span>
#include <vector>

#include "tts/piper/chunked_pass.h"
#include "tts/piper/network.h"

namespace myna::piper {

struct Delivery {
  int speaker = 0;
  float length_scale = 1;  // Larger is slower.
  float duration_noise = 0;
  float latent_noise = 0;
  double speed = 1;  // Every id keeps a frame, so speech cannot get much more than twice as fast.
};

// Frames in a step. Any sizes give the same samples.
struct ChunkSizes {
  int first_flow = Flow::kLookahead + 24;  // Past the generator's own lookahead, this leaves about 0.15 s of audio.
  int flow = 192;                          // More frames share the cost of reading its weights.
  int generator = 96;  // More share the context that its blocks compute twice, but make a step longer.
};

// One phrase on its way from ids to samples.
class PhraseJob {
 public:
  // Fills its argument from the standard normal distribution: first [2, ids], and then [frames, width] in parts.
  using Noise = std::function<void(std::span<float>)>;

  // Encodes the ids and settles their durations. `ops` and `network` outlive the job.
  PhraseJob(Ops& ops, const Network& network, std::span<const int> ids, const Delivery& delivery, Noise noise,
            const ChunkSizes& chunks = {});

  bool done() const { return generated_ == frames(); }
  void step(std::vector<float>& samples);

 private:
  int frames() const { return static_cast<int>(frame_ids_.size()); }
  Tensor draw_frames(int count);
  void run_flow();

  Ops& ops_;
  const Network& network_;
  Tensor speaker_;
  Noise noise_;
  ChunkSizes chunks_;

  std::vector<float> prior_;    // [ids, 2 width]: means, and then deviations.
  std::vector<int> frame_ids_;  // Each frame's row there.
  int drawn_ = 0;               // Frames that have entered the flow.
  int generated_ = 0;           // And the generator.
  Buffer latents_;
  Tensor waiting_;  // The part of `latents_` that the generator has yet to take.
  ChunkedPass flow_pass_, generator_pass_;
};

}  // namespace myna::piper
