#include "tts/reference_clip.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <ranges>
#include <vector>

#include "core/error.h"

namespace myna {
namespace {

constexpr int kFramesPerSecond = 50;
constexpr int kPauseFrames = 10;  // Also the silence that is kept at each end.
constexpr int kLongestFrames = static_cast<int>(kLongestClipSeconds) * kFramesPerSecond;
constexpr double kSilence = 1e-6;       // A power 60 dB below full scale.
constexpr double kQuietestPart = 3e-4;  // 35 dB below the loudest frame.

// About the mean, so that an offset is not taken for sound.
std::vector<double> frame_powers(std::span<const float> samples, std::size_t frame) {
  std::vector<double> powers;
  for (; samples.size() >= frame; samples = samples.subspan(frame)) {
    const auto part = samples.first(frame);
    const auto count = static_cast<double>(frame);
    const double mean = std::accumulate(part.begin(), part.end(), 0.0) / count;
    powers.push_back(std::inner_product(part.begin(), part.end(), part.begin(), 0.0) / count - mean * mean);
  }
  return powers;
}

// The middle of the quietest stretch.
std::ptrdiff_t best_pause(std::span<const double> powers) {
  std::vector<double> sums;
  for (auto start = powers.begin(); powers.end() - start >= kPauseFrames; ++start) {
    sums.push_back(std::accumulate(start, start + kPauseFrames, 0.0));
  }
  return std::ranges::min_element(sums) - sums.begin() + kPauseFrames / 2;
}

}  // namespace

ReferenceClip choose_reference_clip(std::span<const float> recording, int rate) {
  const std::size_t frame = rate / kFramesPerSecond;
  const std::vector<double> powers = frame_powers(recording, frame);
  const double loudest = powers.empty() ? 0 : std::ranges::max(powers);
  require(loudest > kSilence, "expected speech to clone a voice from, found silence");

  const auto is_sound = [&](double power) { return power > loudest * kQuietestPart; };
  const double seconds = static_cast<double>(std::ranges::count_if(powers, is_sound)) / kFramesPerSecond;
  require(seconds >= kShortestClipSeconds, "expected at least {} s of speech to clone a voice from, found {:.2f} s",
          kShortestClipSeconds, seconds);

  const std::ptrdiff_t first = std::ranges::find_if(powers, is_sound) - powers.begin();
  const std::ptrdiff_t last = powers.rend() - std::ranges::find_if(powers | std::views::reverse, is_sound);
  const std::ptrdiff_t begin = std::max<std::ptrdiff_t>(first - kPauseFrames, 0);
  std::ptrdiff_t end = std::min(last + kPauseFrames, begin + kLongestFrames);
  const bool was_cut = end < last;
  if (was_cut) {
    const std::ptrdiff_t middle = begin + kLongestFrames / 2;
    end = middle + best_pause(std::span(powers).subspan(middle, end - middle));
  }
  return {.samples = recording.first(std::min(end * frame, recording.size())).subspan(begin * frame),
          .was_cut = was_cut};
}

}  // namespace myna
