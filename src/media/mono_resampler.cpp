#include "media/mono_resampler.h"

#include <utility>

#include "media/resampler.h"

namespace myna {

MonoResampler::MonoResampler(int input_rate, int output_rate) : input_rate_(input_rate), output_rate_(output_rate) {
  if (input_rate != output_rate)
    resampler_ = std::make_unique<Resampler>(SampleFormat{.rate = input_rate}, output_rate);
}

MonoResampler::MonoResampler(MonoResampler&&) noexcept = default;
MonoResampler& MonoResampler::operator=(MonoResampler&&) noexcept = default;
MonoResampler::~MonoResampler() = default;

std::span<const float> MonoResampler::convert(std::span<const float> samples) {
  if (!resampler_ || samples.empty()) return samples;
  if (is_flushed_) *this = MonoResampler(input_rate_, output_rate_);
  const auto* bytes = reinterpret_cast<const std::uint8_t*>(samples.data());
  return resampler_->convert(&bytes, static_cast<int>(samples.size())).front();
}

std::span<const float> MonoResampler::flush() {
  if (!resampler_ || std::exchange(is_flushed_, true)) return {};
  return resampler_->flush().front();
}

}  // namespace myna
