#pragma once

#include <cstdint>
#include <memory>
#include <random>
#include <vector>

#include "tts/qwen/network.h"

namespace myna {

struct FrameRequest {
  TalkerPrompt prompt;
  int least_frames = 2;  // The talker cannot end before.
  int most_frames = 0;
  CodeSampling sampling;
  std::uint64_t seed = 0;
};

// The frames that follow one prompt after another. Rows that a prompt starts with, like the last, are not run again.
class FrameGenerator {
 public:
  enum class Status : std::uint8_t { running, ended, at_limit };

  FrameGenerator(Ops& ops, const TalkerNetwork& network);  // Both outlive it.

  void begin(FrameRequest request);

  // Reads a part of the prompt, or appends a frame to `codes`. Not to be called again once it has stopped running.
  Status step();

  const std::vector<int>& codes() const { return codes_; }  // [frames, codebooks], since `begin`.
  int frames() const { return static_cast<int>(codes_.size()) / network_.config.codebooks; }

 private:
  void feed(std::span<const TalkerRow> rows);
  Status draw_frame();
  Tensor first_code_logits(Tensor logits);
  std::vector<Draw> next_draws();

  Ops& ops_;
  const TalkerNetwork& network_;
  std::shared_ptr<KvCache> predictor_cache_;
  SequenceState sequence_;
  int capacity_ = 0;  // Of the sequence's cache, in rows.
  Buffer state_;      // The talker's, after the last row.

  FrameRequest request_;
  std::mt19937_64 random_;
  std::vector<int> codes_;
  std::vector<bool> was_drawn_;  // By first code.
};

}  // namespace myna
