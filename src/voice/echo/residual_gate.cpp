#include "voice/echo/residual_gate.h"

#include <algorithm>
#include <cmath>
#include <complex>
#include <cstdint>
#include <numeric>
#include <ranges>
#include <vector>

#include "voice/echo/fade.h"

namespace myna::voice {
namespace {

constexpr auto kBandEdges = std::to_array({5, 10, 16, 23, 32, 44, 60, 80, 104, 136, 176, 232});  // Bins of 31.25 Hz.
constexpr float kQuietest = 1e-6F;  // A band's power, near that of the rounding to 16 bits.
constexpr int kRamp = 64;           // Samples in which the gate opens or closes.

enum Source : std::uint8_t { direct, reverberation, peaks, high_peaks, noise };

// What a loudspeaker that clips at `limit` leaves out. Any distortion is much like a mixture of these.
std::vector<float> beyond(float limit, std::span<const float> samples) {
  std::vector<float> excess(samples.size());
  std::ranges::transform(samples, excess.begin(), [&](float x) { return x - std::clamp(x, -limit, limit); });
  return excess;
}

// A band counts once it is this many times louder than expected, and a frame passes when the logarithms of what lies
// beyond add up to kEvidence.
constexpr float kMargin = 4;
constexpr float kEvidence = 3;
constexpr int kHangover = 5;  // Frames that pass after that, for the quiet ends of words.

// The most that the logarithm of a weight falls in a frame. It can rise faster, since too low a weight lets echo out.
constexpr float kRate = 0.2F, kRateWhileOpen = 0.02F;

}  // namespace

// It learns nothing from these frames, since a filter fits what it has just rehearsed better than it will the next.
void ResidualGate::restart(float coupling, std::span<float> residual, std::span<const float> played) {
  std::vector<Powers> heard;
  for (std::size_t at = 0; at < residual.size(); at += kFrame)
    heard.push_back(band_powers(residual.subspan(at, kFrame)));
  for (int band = 0; band < kBands; ++band) {
    Sources& weights = weights_[band];
    for (float& weight : weights) weight = std::max(weight, coupling);
    std::vector<float> powers;
    powers.reserve(heard.size());
    for (const Powers& frame : heard) powers.push_back(frame[band]);
    std::ranges::sort(powers);
    weights[noise] = kQuietest + 1.5F * powers[powers.size() / 4];
  }
  levels_ = {};
  open_for_ = 0;
  for (std::size_t i = 0; i < heard.size(); ++i) {
    follow(played.subspan(i * kFrame, kFrame));
    mute_unless(judge(heard[i]) || !expects_echo(), residual.subspan(i * kFrame, kFrame));
  }
}

void ResidualGate::operator()(std::span<float> residual, std::span<const float> played) {
  follow(played);
  const Powers heard = band_powers(residual);
  const bool is_open = judge(heard);
  mute_unless(is_open || !expects_echo(), residual);
  learn(heard, is_open ? kRateWhileOpen : kRate);
}

bool ResidualGate::judge(const Powers& heard) {
  float evidence = 0;
  for (int band = 0; band < kBands; ++band)
    evidence += std::log(std::max(1.0F, heard[band] / (kMargin * expected(band))));
  open_for_ = evidence > kEvidence ? kHangover + 1 : std::max(0, open_for_ - 1);
  return open_for_ > 0;
}

// Echo that lies below the room's noise needs no muting.
bool ResidualGate::expects_echo() const {
  return std::ranges::any_of(std::views::iota(0, kBands),
                             [&](int band) { return expected(band) > 2 * weights_[band][noise]; });
}

void ResidualGate::mute_unless(bool passes, std::span<float> frame) {
  for (float& sample : frame) {
    gain_ = std::clamp(gain_ + (passes ? 1.0F : -1.0F) / kRamp, 0.0F, 1.0F);
    sample *= gain_;
  }
}

ResidualGate::Powers ResidualGate::band_powers(std::span<const float> frame) {
  const auto spectrum = transform_(faded(frame, kFrame / 4));
  Powers powers{};
  for (int band = 0; band < kBands; ++band) {
    for (int bin = kBandEdges[band]; bin < kBandEdges[band + 1]; ++bin) powers[band] += std::norm(spectrum[bin]);
  }
  return powers;
}

void ResidualGate::follow(std::span<const float> played) {
  constexpr float kQuickDecay = 0.2F;
  constexpr float kSlowDecay = 0.6F;  // In a frame, as in a room whose sound takes 0.9 s to fall by 60 dB.
  const Powers powers = band_powers(played);
  const Powers lower = band_powers(beyond(0.25F, played)), higher = band_powers(beyond(0.5F, played));
  for (int band = 0; band < kBands; ++band) {
    Sources& levels = levels_[band];
    levels[reverberation] = kSlowDecay * levels[reverberation] + (1 - kSlowDecay) * levels[direct];
    levels[direct] = kQuickDecay * levels[direct] + powers[band];
    levels[peaks] = kSlowDecay * levels[peaks] + lower[band];
    levels[high_peaks] = kSlowDecay * levels[high_peaks] + higher[band];
    levels[noise] = 1;
  }
}

float ResidualGate::expected(int band) const {
  return std::inner_product(levels_[band].begin(), levels_[band].end(), weights_[band].begin(), kQuietest);
}

// A step of gradient descent on the Itakura-Saito divergence, in the logarithms of the weights.
void ResidualGate::learn(const Powers& heard, float rate) {
  constexpr float kLargestError = 4, kLeastWeight = 1e-9F;
  for (int band = 0; band < kBands; ++band) {
    const float total = expected(band);
    const float error = std::min(heard[band] / total - 1, kLargestError);
    for (int source = 0; source < kSources; ++source) {
      float& weight = weights_[band][source];
      weight = std::max(kLeastWeight, weight * std::exp(rate * error * weight * levels_[band][source] / total));
    }
  }
}

}  // namespace myna::voice
