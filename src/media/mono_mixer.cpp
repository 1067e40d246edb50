#include "media/mono_mixer.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace myna {
namespace {

constexpr double kMemorySeconds = 1;
constexpr double kSilentEnergy = 1e-4;  // 40 dB below the loudest channel.
constexpr double kMirroredCorrelation = -0.5;

// Dialogue is in the centre. No weight is zero, because a recorder's tracks may be labelled as surround sound.
float weight_of(AVChannel channel) {
  switch (channel) {
    case AV_CHAN_FRONT_CENTER: return 1.5F;
    case AV_CHAN_LOW_FREQUENCY: return 0.25F;
    case AV_CHAN_BACK_LEFT:
    case AV_CHAN_BACK_RIGHT:
    case AV_CHAN_SIDE_LEFT:
    case AV_CHAN_SIDE_RIGHT: return 0.75F;
    default: return 1;
  }
}

double dot(const std::vector<float>& a, const std::vector<float>& b) {
  return std::transform_reduce(a.begin(), a.end(), b.begin(), 0.0F);
}

}  // namespace

MonoMixer::MonoMixer(const AVChannelLayout& layout, int rate) : rate_(rate) {
  for (int index = 0; index < layout.nb_channels; ++index) {
    channels_.push_back({.weight = weight_of(ffmpeg().av_channel_layout_channel_from_index(&layout, index))});
  }
}

const Planes& MonoMixer::mix(Planes& planes) {
  if (planes.size() == 1) return planes;
  std::vector<float>& mix = output_.front();
  mix.assign(planes.front().size(), 0);
  const double fade = std::exp(-static_cast<double>(mix.size()) / rate_ / kMemorySeconds);

  double loudest = 0;
  for (std::size_t index = 0; index < planes.size(); ++index) {
    channels_[index].energy = fade * channels_[index].energy + dot(planes[index], planes[index]);
    loudest = std::max(loudest, channels_[index].energy);
  }

  float total_weight = 0;
  for (std::size_t index = 0; index < planes.size(); ++index) {
    Channel& channel = channels_[index];
    const std::vector<float>& samples = planes[index];
    if (total_weight > 0) {
      channel.mix_energy = fade * channel.mix_energy + dot(mix, mix);
      channel.product_with_mix = fade * channel.product_with_mix + dot(mix, samples);
      // Two thresholds keep a borderline channel from flipping back and forth.
      const double threshold = channel.inverted ? 0 : kMirroredCorrelation;
      channel.inverted = channel.product_with_mix < threshold * std::sqrt(channel.energy * channel.mix_energy);
    }
    const float gain = channel.inverted ? -channel.weight : channel.weight;
    for (std::size_t i = 0; i < mix.size(); ++i) mix[i] += gain * samples[i];
    channel.has_sounded |= channel.energy > kSilentEnergy * loudest;
    if (channel.has_sounded) total_weight += channel.weight;
  }

  if (total_weight > 0) {
    for (float& sample : mix) sample /= total_weight;
  }
  return output_;
}

}  // namespace myna
