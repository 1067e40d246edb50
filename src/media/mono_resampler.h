#pragma once

#include <memory>
#include <span>

namespace myna {

class Resampler;

// Changes the rate of a stream without shifting it in time. How the stream is cut into chunks makes no difference.
// Equal rates cost nothing, and do not load FFmpeg.
class MonoResampler {
 public:
  MonoResampler(int input_rate, int output_rate);
  MonoResampler(MonoResampler&&) noexcept;
  MonoResampler& operator=(MonoResampler&&) noexcept;
  ~MonoResampler();

  // Each result is valid until the next call, and no longer than `samples` is.
  std::span<const float> convert(std::span<const float> samples);
  std::span<const float> flush();  // The millisecond or two that it holds back. A new stream may follow.

 private:
  int input_rate_, output_rate_;
  std::unique_ptr<Resampler> resampler_;  // Null if the rates are equal.
  bool is_flushed_ = false;
};

}  // namespace myna
