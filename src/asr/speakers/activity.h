#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "asr/speakers/networks/segmenter.h"

// Who is active when, as the segmenter's overlapping windows see it. Frames count from the recording's start, and every
// window starts at a whole frame, so that all windows share them.
namespace myna::speakers {

constexpr int to_frames(double seconds) { return static_cast<int>(seconds * kSpeechRate / SincNet::kHop); }
constexpr float frame_seconds(int frames) { return static_cast<float>(frames) * SincNet::kHop / kSpeechRate; }

// A frame stands for the hop in the middle of its receptive field.
constexpr std::int64_t first_sample(int frame) {
  return std::int64_t{frame} * SincNet::kHop + (SincNet::kReceptiveField - SincNet::kHop) / 2;
}

struct FrameRange {
  int begin = 0;
  int end = 0;

  int size() const { return end - begin; }
};

class WindowActivity {
 public:
  // From the segmenter's probabilities. `frames` leaves out those of any zeros that filled the window up.
  WindowActivity(FrameRange frames, std::span<const float> sets);

  FrameRange frames() const { return frames_; }

  // These take a frame within the window.
  float of(int local_speaker, int frame) const;  // The probability that this speaker talks.
  int likeliest(int frame) const;
  float weight(int frame) const;  // How much to trust it, which is less where the window has little context.

 private:
  FrameRange frames_;
  std::array<std::array<std::uint8_t, Segmenter::kSpeakers>, Segmenter::kFrames> levels_{};  // 3 hours take 6 MB.
};

class Activity {
 public:
  void add(const WindowActivity& window);  // One that starts later than another does not end earlier.
  void forget_before(int frame);

  std::span<const WindowActivity> windows() const { return windows_; }
  std::span<const WindowActivity> covering(int frame) const;

  // Whether windows cover all these frames, and none of them hears more than one speaker there.
  bool is_plain(FrameRange frames) const;

  int speakers_at(int frame) const;  // 0, 1 or 2, by the windows' vote.

  // Of the windows that cover both frames, if any do, the share that hear different speakers in them.
  std::optional<float> change_between(int earlier, int later) const;

 private:
  std::vector<WindowActivity> windows_;
};

}  // namespace myna::speakers
