#include "media/resampler.h"

#include <array>

#include "core/error.h"

namespace myna {
namespace {

constexpr int kMaxChannels = 64;  // FFmpeg's own limit.
constexpr int kMinRate = 1000;
constexpr int kMaxRate = 3'072'000;

}  // namespace

Resampler::Resampler(const SampleFormat& input, int output_rate) {
  for (const int rate : {input.rate, output_rate}) {
    require(rate >= kMinRate && rate <= kMaxRate, "expected a sample rate from {} to {} Hz, found {}", kMinRate,
            kMaxRate, rate);
  }
  require(input.channels >= 1 && input.channels <= kMaxChannels, "expected 1 to {} channels, found {}", kMaxChannels,
          input.channels);
  AVChannelLayout layout{};  // The same on both sides, so channels pass straight through.
  ffmpeg().av_channel_layout_default(&layout, input.channels);
  SwrContext* context = nullptr;
  check_status(ffmpeg().swr_alloc_set_opts2(&context, &layout, AV_SAMPLE_FMT_FLTP, output_rate, &layout, input.type,
                                            input.rate, 0, nullptr),
               "resample");
  context_.reset(context);
  check_status(ffmpeg().swr_init(context), "resample");
  output_.resize(input.channels);
}

Planes& Resampler::convert(const std::uint8_t* const* data, int frames) {
  const int room = check_status(ffmpeg().swr_get_out_samples(context_.get(), frames), "resample");
  std::array<std::uint8_t*, kMaxChannels> targets{};
  for (std::size_t channel = 0; channel < output_.size(); ++channel) {
    output_[channel].resize(room);
    targets[channel] = reinterpret_cast<std::uint8_t*>(output_[channel].data());
  }
  const int made = check_status(
      ffmpeg().swr_convert(context_.get(), targets.data(), room, const_cast<const std::uint8_t**>(data), frames),
      "resample");
  for (std::vector<float>& plane : output_) plane.resize(made);
  return output_;
}

Planes& Resampler::convert(const Planes& planes) {
  std::array<const std::uint8_t*, kMaxChannels> data{};
  for (std::size_t channel = 0; channel < planes.size(); ++channel) {
    data[channel] = reinterpret_cast<const std::uint8_t*>(planes[channel].data());
  }
  return convert(data.data(), static_cast<int>(planes.front().size()));
}

}  // namespace myna
