#include "tts/kokoro/stft.h"

#include <cmath>
#include <numbers>
#include <vector>

namespace myna::kokoro {
namespace {

constexpr int kTaps = Stft::kWindow / Stft::kHop;
constexpr int kColumns = 2 * Stft::kBins;

// What a sample of the window adds to a column of its frame.
float basis(int column, int sample) {
  const double turn = 2 * std::numbers::pi * sample / Stft::kWindow;
  const double angle = column % Stft::kBins * turn;
  return static_cast<float>((1 - std::cos(turn)) / 2 * (column < Stft::kBins ? std::cos(angle) : -std::sin(angle)));
}

}  // namespace

Stft::Stft(const Weights& weights) {
  std::vector<float> analysis, synthesis;
  for (int column = 0; column < kColumns; ++column) {
    for (int sample = 0; sample < kWindow; ++sample) analysis.push_back(basis(column, sample));
  }
  for (int sample = 0; sample < kHop; ++sample) {
    for (int tap = kTaps - 1; tap >= 0; --tap) {
      for (int column = 0; column < kColumns; ++column) {
        const bool has_mirror = column % kBins != 0 && column % kBins != kBins - 1;
        synthesis.push_back(basis(column, tap * kHop + sample) * (has_mirror ? 2.0F : 1.0F) / kWindow);
      }
    }
  }
  analysis_ = weights.in(Precision::f32).linear_of(analysis, kWindow);
  synthesis_ = weights.in(Precision::f32).linear_of(synthesis, kTaps * kColumns);
}

Tensor Stft::forward(Ops& ops, Tensor samples) const {
  constexpr int kReach = kWindow / 2;
  const Tensor signal = samples.reshaped(1);
  const Tensor padded = ops.temporary(signal.rows + 2 * kReach, 1);
  ops.copy(samples, padded.slice_rows(kReach, signal.rows).reshaped(samples.columns));
  for (int i = 1; i <= kReach; ++i) {
    ops.copy(signal.slice_rows(i, 1), padded.slice_rows(kReach - i, 1));
    ops.copy(signal.slice_rows(signal.rows - 1 - i, 1), padded.slice_rows(kReach + signal.rows - 1 + i, 1));
  }
  return ops.conv1d(padded.reshaped(kHop), analysis_, {.taps = kTaps});
}

Tensor Stft::inverse(Ops& ops, Tensor frames) const {
  return ops.conv1d(frames, synthesis_, {.taps = kTaps, .left_padding = 1, .right_padding = 1});
}

}  // namespace myna::kokoro
