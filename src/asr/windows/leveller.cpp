#include "asr/windows/leveller.h"

#include <algorithm>
#include <cmath>

#include "core/memory.h"
#include "dsp/energy.h"

namespace myna {
namespace {

constexpr int kFrame = to_samples(0.05);
constexpr int kReach = 8;  // Frames on either side, so that a soft syllable of a loud word is left alone.

constexpr float kLeastShare = 0.33F;  // Of the window's loudest level: -10 dB.
constexpr float kMostGain = 30;

}  // namespace

void level_speech(Window& window) {
  const int frames = divide_up(window.length(), kFrame);
  const auto frame = [&](int index) { return Range{index * kFrame, std::min(window.length(), (index + 1) * kFrame)}; };
  std::vector<float> levels = frame_energies(window.samples, {kFrame}, frames, 1e-12F);
  float loudest = 0;
  for (int i = 0; i < frames; ++i) {
    levels[i] = std::sqrt(levels[i]);
    if (window.speech_within(frame(i)) > 0) loudest = std::max(loudest, levels[i]);
  }

  float gain = 1;
  for (int i = 0; i < frames; ++i) {
    const float nearby =
        *std::max_element(levels.begin() + std::max(0, i - kReach), levels.begin() + std::min(frames, i + kReach + 1));
    const float wanted = std::clamp(kLeastShare * loudest / nearby, 1.0F, kMostGain);
    const bool near_speech = window.speech_within({frame(i - 2).begin, frame(i + 2).end}) > 0;
    const float from = std::exchange(gain, near_speech ? wanted : std::min(gain, wanted));
    if (from == 1 && gain == 1) continue;
    float* samples = &window.samples[frame(i).begin];
    const int length = frame(i).length();
    for (int j = 0; j < length; ++j) samples[j] *= from + static_cast<float>(j) / kFrame * (gain - from);
  }
}

}  // namespace myna
