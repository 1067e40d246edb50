#include "media/bleed_gate.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>

namespace myna {
namespace {

constexpr int kFramesPerSecond = 50;

// In frames. The lookahead lets the gate learn a coupling before the first bleed passes. The gate opens somewhat before
// a speaker's own sound and closes after it, so that soft consonants at the edges of words are kept.
constexpr int kLookahead = 4 * kFramesPerSecond;
constexpr int kOpenBefore = 10;
constexpr int kOpenAfter = 15;

// Factors on a power, for each frame.
constexpr float kReverberation = 0.63F;  // 60 dB in 0.6 s.
constexpr float kNoiseRise = 1.02F;      // 4 dB a second.
constexpr float kLoudestFall = 0.999F;

constexpr float kSteepestRise = 2;  // It keeps one onset after digital silence from outweighing all other frames.
constexpr float kLeastPower = 1e-12F;

// Ratios of powers.
constexpr float kLoudShare = 0.003F;  // Speech within 25 dB of a channel's loudest is used for learning.
constexpr float kAboveNoise = 4;
constexpr float kLeastSeparation = 2;

// A ratio is steady if more than half of its values lie within this many decibels. That of two voices spreads over
// three times as many.
constexpr int kSteadyDecibels = 10;
constexpr int kMarginDecibels = 3;
constexpr float kLeastCorrelation = 0.3F;
constexpr float kChanceCorrelation = 2;
constexpr float kLeastCount = 10;
constexpr float kCountFade = 1 - 1.0F / (30 * kFramesPerSecond);

// The power of the first difference, to which an offset, hum and rumble add little.
float power_of(std::span<const float> samples) {
  float energy = 0;
  for (std::size_t i = 1; i < samples.size(); ++i)
    energy += (samples[i] - samples[i - 1]) * (samples[i] - samples[i - 1]);
  return energy / static_cast<float>(samples.size()) + kLeastPower;
}

}  // namespace

void BleedGate::Coupling::see_ratio(float power_ratio) {
  for (float& count : counts_) count = count > 1e-6F ? count * kCountFade : 0;
  const auto decibels = static_cast<std::size_t>(-10 * std::log10(power_ratio));
  counts_.at(std::min(decibels, counts_.size() - 1)) += 1;
}

void BleedGate::Coupling::see_rises(float source_rise, float own_rise) {
  rises_ = kCountFade * rises_ + 1;
  source_squares_ = kCountFade * source_squares_ + source_rise * source_rise;
  own_squares_ = kCountFade * own_squares_ + own_rise * own_rise;
  products_ = kCountFade * products_ + source_rise * own_rise;
}

float BleedGate::Coupling::most_bleed() const {
  // The fewer the frames, the higher a correlation comes about by chance.
  const float needed = kLeastCorrelation + kChanceCorrelation / std::sqrt(rises_ + 1);
  if (products_ <= needed * std::sqrt(source_squares_ * own_squares_)) return 0;

  const float total = std::reduce(counts_.begin(), counts_.end());
  float densest = 0, mean = 0;
  for (std::size_t first = 0; first + kSteadyDecibels <= counts_.size(); ++first) {
    float count = 0, sum = 0;
    for (std::size_t decibels = first; decibels < first + kSteadyDecibels; ++decibels) {
      count += counts_.at(decibels);
      sum += counts_.at(decibels) * static_cast<float>(decibels);
    }
    if (count <= densest) continue;
    densest = count;
    mean = sum / count;
  }
  if (total < kLeastCount || 2 * densest <= total) return 0;
  // The limit stays below the source's own level, so that two channels never mute each other.
  return std::min(std::pow(10.0F, (kSteadyDecibels / 2.0F + kMarginDecibels - mean) / 10), 1 / kLeastSeparation);
}

BleedGate::BleedGate(int channels, int rate)
    : frame_length_(rate / kFramesPerSecond),
      channels_(channels, {.couplings = std::vector<Coupling>(channels)}),
      waiting_(channels),
      output_(channels) {}

Planes& BleedGate::process(const Planes& input) {
  for (std::size_t index = 0; index < input.size(); ++index) {
    waiting_[index].insert(waiting_[index].end(), input[index].begin(), input[index].end());
  }
  while ((measured_ - released_ + 1) * frame_length_ <= waiting_.front().size()) measure_frame();
  classify(measured_ - kLookahead);
  return release(classified_ - kOpenBefore);
}

Planes& BleedGate::flush() {
  if ((measured_ - released_) * frame_length_ < waiting_.front().size()) measure_frame();
  classify(measured_);
  return release(measured_);
}

void BleedGate::measure_frame() {
  const std::size_t first = (measured_ - released_) * frame_length_;
  for (std::size_t index = 0; index < channels_.size(); ++index) {
    const std::span<const float> rest = std::span(waiting_[index]).subspan(first);
    const float power = power_of(rest.first(std::min(rest.size(), frame_length_)));
    Channel& channel = channels_[index];
    Level& level = channel.level;
    const float before = measured_ == 0 ? power : level.power;
    level.power = (before + power) / 2;
    level.rise = std::clamp(std::log(level.power / before), -kSteepestRise, kSteepestRise);
    level.held = std::max(level.power, kReverberation * level.held);
    // Digital silence, as before a codec's first frame, says nothing about the microphone's noise.
    if (power > 2 * kLeastPower) level.noise = std::min(level.power, kNoiseRise * level.noise);
    channel.loudest = std::max(level.power, kLoudestFall * channel.loudest);
    channel.levels.push_back(level);
  }
  ++measured_;
  learn_couplings();
}

void BleedGate::learn_couplings() {
  for (std::size_t from = 0; from < channels_.size(); ++from) {
    const Channel& source = channels_[from];
    const float power = source.level.power;
    if (power < kLoudShare * source.loudest || power < kAboveNoise * source.level.noise) continue;
    for (Channel& channel : channels_) {
      if (kLeastSeparation * channel.level.power >= power) continue;
      Coupling& coupling = channel.couplings[from];
      coupling.see_rises(source.level.rise, channel.level.rise);
      if (power >= source.level.held) coupling.see_ratio(channel.level.power / power);
    }
  }
}

// Says of each frame before `end` whether bleed is expected in it, and whether it is louder than bleed and noise.
void BleedGate::classify(std::int64_t end) {
  if (end <= classified_) return;
  const std::int64_t count = end - classified_;
  for (Channel& channel : channels_) {
    std::vector<float> bleed(count);
    for (std::size_t from = 0; from < channels_.size(); ++from) {
      const float share = channel.couplings[from].most_bleed();
      for (std::int64_t i = 0; i < count; ++i) bleed[i] += share * channels_[from].levels[i].held;
    }
    for (std::int64_t i = 0; i < count; ++i) {
      const Level& level = channel.levels[i];
      // A recording that starts with speech shows its noise only later.
      const float audible = kAboveNoise * std::min(level.noise, channel.level.noise);
      channel.has_own_sound.push_back(level.power > bleed[i] + audible);
      channel.has_bleed.push_back(bleed[i] > audible);
    }
  }
  for (Channel& channel : channels_) channel.levels.erase(channel.levels.begin(), channel.levels.begin() + count);
  classified_ = end;
}

bool BleedGate::is_muted(const Channel& channel, std::int64_t frame) const {
  const std::int64_t first = std::max(frame - kOpenAfter, first_classified_) - first_classified_;
  const std::int64_t end = std::min(frame + kOpenBefore + 1, classified_) - first_classified_;
  const auto count = [&](const std::deque<bool>& flags) {
    return std::count(flags.begin() + first, flags.begin() + end, true);
  };
  constexpr int kLeastOwnFrames = 3;  // A shorter excess is a click, or a resonance of the room.
  return count(channel.has_bleed) > 0 && count(channel.has_own_sound) < kLeastOwnFrames;
}

Planes& BleedGate::release(std::int64_t end) {
  end = std::max(end, released_);
  const std::size_t length = std::min<std::size_t>((end - released_) * frame_length_, waiting_.front().size());
  const std::int64_t forgotten = std::max<std::int64_t>(end - kOpenAfter - first_classified_, 0);
  for (std::size_t index = 0; index < channels_.size(); ++index) {
    Channel& channel = channels_[index];
    std::vector<float>& samples = output_[index];
    samples.assign(waiting_[index].begin(), waiting_[index].begin() + length);
    waiting_[index].erase(waiting_[index].begin(), waiting_[index].begin() + length);
    for (std::int64_t frame = released_; frame < end; ++frame) {
      // The gain glides over a frame, since a step would click.
      const float target = is_muted(channel, frame) ? 0 : 1;
      const float from = frame == 0 ? target : channel.gain;
      channel.gain = target;
      const std::size_t first = (frame - released_) * frame_length_;
      for (std::size_t i = 0; i < frame_length_ && first + i < length; ++i) {
        samples[first + i] *= from + (target - from) * static_cast<float>(i) / static_cast<float>(frame_length_);
      }
    }
    for (std::deque<bool>* flags : {&channel.has_own_sound, &channel.has_bleed}) {
      flags->erase(flags->begin(), flags->begin() + forgotten);
    }
  }
  first_classified_ += forgotten;
  released_ = end;
  return output_;
}

}  // namespace myna
