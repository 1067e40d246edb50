#include "asr/speakers/activity.h"

#include <algorithm>
#include <map>

namespace myna::speakers {
namespace {

constexpr float kLevels = 255;

// The sets that each local speaker is in.
constexpr std::array<std::array<int, 3>, Segmenter::kSpeakers> kSetsOf{{{1, 4, 5}, {2, 4, 6}, {3, 5, 6}}};

}  // namespace

WindowActivity::WindowActivity(FrameRange frames, std::span<const float> sets) : frames_(frames) {
  for (int frame = 0; frame < frames.size(); ++frame) {
    for (int speaker = 0; speaker < Segmenter::kSpeakers; ++speaker) {
      float probability = 0;
      for (const int set : kSetsOf[speaker]) probability += sets[frame * Segmenter::kSets + set];
      // A damaged model gives NaN, which counts as silence.
      levels_[frame][speaker] = probability > 0 ? static_cast<std::uint8_t>(std::min(probability, 1.0F) * kLevels) : 0;
    }
  }
}

float WindowActivity::of(int local_speaker, int frame) const {
  return static_cast<float>(levels_[frame - frames_.begin][local_speaker]) / kLevels;
}

int WindowActivity::likeliest(int frame) const {
  const auto& levels = levels_[frame - frames_.begin];
  return static_cast<int>(std::ranges::max_element(levels) - levels.begin());
}

float WindowActivity::weight(int frame) const {
  constexpr float kFullContext = 2;  // Seconds.
  return std::min(1.0F, frame_seconds(std::min(frame + 1 - frames_.begin, frames_.end - frame)) / kFullContext);
}

void Activity::add(const WindowActivity& window) {
  const auto start_of = [](const WindowActivity& other) { return other.frames().begin; };
  windows_.insert(std::ranges::upper_bound(windows_, start_of(window), {}, start_of), window);
}

void Activity::forget_before(int frame) {
  std::erase_if(windows_, [frame](const WindowActivity& window) { return window.frames().end <= frame; });
}

std::span<const WindowActivity> Activity::covering(int frame) const {
  return {
      std::ranges::partition_point(windows_, [frame](const auto& window) { return window.frames().end <= frame; }),
      std::ranges::partition_point(windows_, [frame](const auto& window) { return window.frames().begin <= frame; })};
}

bool Activity::is_plain(FrameRange frames) const {
  constexpr float kPossible = 0.2F;
  std::map<const WindowActivity*, int> speaker_of;
  for (int frame = frames.begin; frame < frames.end; ++frame) {
    const std::span<const WindowActivity> windows = covering(frame);
    if (windows.empty()) return false;
    for (const WindowActivity& window : windows) {
      for (int local = 0; local < Segmenter::kSpeakers; ++local) {
        if (window.of(local, frame) > kPossible && speaker_of.try_emplace(&window, local).first->second != local)
          return false;
      }
    }
  }
  return true;
}

int Activity::speakers_at(int frame) const {
  float speakers = 0, total = 0;
  for (const WindowActivity& window : covering(frame)) {
    for (int speaker = 0; speaker < Segmenter::kSpeakers; ++speaker)
      speakers += window.weight(frame) * window.of(speaker, frame);
    total += window.weight(frame);
  }
  return speakers > 1.5F * total ? 2 : speakers > 0.5F * total ? 1 : 0;
}

std::optional<float> Activity::change_between(int earlier, int later) const {
  float changes = 0, total = 0;
  for (const WindowActivity& window : covering(later)) {
    if (window.frames().begin > earlier) break;
    const float weight = std::min(window.weight(earlier), window.weight(later));
    if (window.likeliest(earlier) != window.likeliest(later)) changes += weight;
    total += weight;
  }
  return total > 0 ? std::optional(changes / total) : std::nullopt;
}

}  // namespace myna::speakers
