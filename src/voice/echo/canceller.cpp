#include "voice/echo/canceller.h"

#include <speex/speex_echo.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <new>
#include <numbers>
#include <numeric>
#include <utility>

#include "asr/windows/window.h"

namespace myna::voice {
namespace {

constexpr int kBlock = 256;          // Samples that the filter takes at once.
constexpr int kFilterLength = 3072;  // Longer ones follow more reverberation, and learn more slowly.
constexpr int kLead = 64;            // Of its taps lie before the direct sound.
constexpr int kReverberation = to_samples(0.5);
constexpr int kTimeToFindEcho = to_samples(2);

// A delay is believed when two searches in a row find it this clearly. Chance reaches about 6.
constexpr float kLeastClarity = 7;

constexpr double kDriftRate = 0.2;  // The share of a small error in the delay that each search corrects.

constexpr int kYoungFilter = 100;  // Frames.
constexpr int kRehearsals = 3;

float energy(std::span<const float> samples) {
  return std::inner_product(samples.begin(), samples.end(), samples.begin(), 0.0F);
}

std::vector<spx_int16_t> to_integers(std::span<const float> samples) {
  std::vector<spx_int16_t> integers(samples.size());
  std::ranges::transform(samples, integers.begin(), [](float sample) {
    return static_cast<spx_int16_t>(std::lrint(32767 * std::clamp(sample, -1.0F, 1.0F)));
  });
  return integers;
}

double sinc(double x) { return x == 0 ? 1 : std::sin(std::numbers::pi * x) / (std::numbers::pi * x); }

}  // namespace

void EchoCanceller::FilterDeleter::operator()(SpeexEchoState* filter) const { speex_echo_state_destroy(filter); }

EchoCanceller::EchoCanceller() : filter_(speex_echo_state_init(kBlock, kFilterLength)) {
  if (!filter_) throw std::bad_alloc();
  int rate = kSpeechRate;
  speex_echo_ctl(filter_.get(), SPEEX_ECHO_SET_SAMPLING_RATE, &rate);
}

std::vector<float> EchoCanceller::clean(std::span<const float> frame, std::int64_t now, Playback& playback) {
  if (delay_ && now > playback.end() + *delay_ + kReverberation) {
    delay_.reset();
    heard_.clear();
  }
  if (std::ssize(heard_) == DelayFinder::kWindow) heard_.erase(heard_.begin(), heard_.begin() + kFrame);
  heard_.insert(heard_.end(), frame.begin(), frame.end());

  if (find_delay(now, playback)) return clean_again(now, playback);
  if (!delay_) {
    if (now < playback.end() && now > playback.start() + kTimeToFindEcho) expects_echo_ = false;
    return {frame.begin(), frame.end()};
  }
  const std::vector<float> played = aligned(playback, now - kFrame, kFrame);
  std::vector<float> residual = subtract(frame, played);
  gate_(residual, played);
  ++frames_filtered_;
  return residual;
}

// True if it has found one where it had none, or another.
bool EchoCanceller::find_delay(std::int64_t now, Playback& playback) {
  if (now < next_search_ || now > playback.queue_end() + DelayFinder::kLongestDelay) return false;
  const std::int64_t from = now - std::ssize(heard_);
  const int length = static_cast<int>(heard_.size()) + DelayFinder::kLongestDelay;
  const Correlation correlation = finder_(heard_, playback.queued(now - length, length));
  const int peak = correlation.peak();
  const bool is_clear = correlation.clarity() >= kLeastClarity;

  // A strong reflection may outdo the direct sound for a moment.
  const bool still_fits =
      delay_ && 2 * std::abs(correlation.by_delay[std::lround(*delay_)]) > std::abs(correlation.by_delay[peak]);
  const std::optional<int> suspected =
      std::exchange(suspected_delay_, is_clear && !still_fits ? std::optional(peak) : std::nullopt);
  next_search_ = now + (suspected_delay_ ? 1 : expects_echo() ? 2 : 4) * kFrame;

  // The clocks of a loudspeaker and a microphone drift apart.
  if (is_clear && still_fits && std::abs(peak - *delay_) < 1.5)
    *delay_ += kDriftRate * (correlation.exact_peak() - *delay_);
  if (!suspected || !suspected_delay_ || std::abs(peak - *suspected) > 1) return false;

  suspected_delay_.reset();
  delay_ = correlation.exact_peak();
  expects_echo_ = true;
  if (from - peak >= playback.end()) playback.resume();
  return true;
}

std::vector<float> EchoCanceller::clean_again(std::int64_t now, const Playback& playback) {
  const std::vector<float> played = aligned(playback, now - std::ssize(heard_), static_cast<int>(heard_.size()));
  const bool is_young = frames_filtered_ < kYoungFilter;
  // A filter that has heard little learns more from hearing the same sound several times.
  for (int pass = 0; is_young && pass < kRehearsals; ++pass) subtract(heard_, played);
  std::vector<float> residual = subtract(heard_, played);

  const auto sounding = std::ranges::find_if(played, [](float sample) { return sample != 0; }) - played.begin();
  const float coupling = energy(std::span(is_young ? heard_ : residual).subspan(sounding)) / (energy(played) + 1e-6F);
  gate_.restart(coupling / 2, residual, played);
  return residual;
}

// What was played, delayed to match the microphone's samples from `from` on. Lanczos's kernel gives the fraction.
std::vector<float> EchoCanceller::aligned(const Playback& playback, std::int64_t from, int count) const {
  constexpr int kReach = 8;
  const double whole = std::ceil(*delay_);
  std::array<float, 2 * kReach> taps{};
  for (int i = 0; i < 2 * kReach; ++i) {
    const double distance = i - kReach + 1 - (whole - *delay_);
    taps[i] = static_cast<float>(sinc(distance) * sinc(distance / kReach));
  }
  std::vector<float> samples =
      playback.played(from - static_cast<std::int64_t>(whole) + kLead - kReach + 1, count + 2 * kReach);
  for (int i = 0; i < count; ++i) samples[i] = std::inner_product(taps.begin(), taps.end(), &samples[i], 0.0F);
  samples.resize(count);
  return samples;
}

std::vector<float> EchoCanceller::subtract(std::span<const float> heard, std::span<const float> played) {
  const std::vector<spx_int16_t> near = to_integers(heard), far = to_integers(played);
  std::vector<spx_int16_t> output(kBlock);
  std::vector<float> residual(heard.size());
  for (std::size_t at = 0; at < heard.size(); at += kBlock) {
    speex_echo_cancellation(filter_.get(), &near[at], &far[at], output.data());
    const std::span<float> block = std::span(residual).subspan(at, kBlock);
    std::ranges::transform(output, block.begin(), [](spx_int16_t sample) { return sample / 32767.0F; });

    // Where the player has stopped or stalled, subtracting its echo would add one.
    const std::span<const float> original = heard.subspan(at, kBlock);
    if (energy(block) > 1.5F * energy(original)) std::ranges::copy(original, block.begin());
  }
  return residual;
}

}  // namespace myna::voice
