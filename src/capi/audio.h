#pragma once

#include <cstdint>
#include <limits>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "media/mono_resampler.h"
#include "myna.h"

namespace myna::capi {

// A caller's recording, as mono samples at the rate that a model hears. Its failures are MYNA_ERROR_AUDIO.
class AudioInput {
 public:
  virtual ~AudioInput() = default;

  std::vector<float> read(double seconds);  // About that much. Empty only at the end.
  virtual std::vector<std::string> take_warnings() { return {}; }

  double offset() const { return offset_; }
  double duration() const;  // What is expected, or 0, until the end.

 protected:
  AudioInput(int rate, double offset) : rate_(rate), offset_(offset) {}

 private:
  virtual std::span<const float> next_chunk() = 0;  // Valid until the next call. Empty only at the end.
  virtual double expected_duration() const = 0;

  int rate_;
  double offset_;
  std::size_t samples_read_ = 0;
  bool has_ended_ = false;
};

// Reads no more than `most_seconds`.
std::unique_ptr<AudioInput> open_audio(const myna_audio* audio, int rate,
                                       double most_seconds = std::numeric_limits<double>::infinity());

MonoResampler make_resampler(std::int64_t given_rate, int rate);  // A `given_rate` of 0 means 16 kHz.

std::vector<float> copy_samples(std::span<const float> samples);  // With silence for those that are no sound.

}  // namespace myna::capi
