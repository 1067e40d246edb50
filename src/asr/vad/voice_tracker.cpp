#include "asr/vad/voice_tracker.h"

#include <algorithm>
#include <cmath>

#include "dsp/energy.h"

namespace myna {
namespace {

constexpr int kFrame = SileroVad::kFrameSamples;  // 32 ms.

// These follow the threshold by their odds. At its default of 0.5 they are 0.04 and 0.9.
constexpr float kDoubtOdds = 1.0F / 24;
constexpr float kCertaintyOdds = 9;

// The edges of ordinary speech are doubtful for fewer frames than this, so they cost no second pass.
constexpr int kFramesBeforeSlowPass = 4;
constexpr int kSlowPassFrames = 30;  // It goes on for this long after the last doubt.

constexpr int kLeastVoiceFrames = 15;     // Less speech than this may be a blip, and is not held.
constexpr int kHoldFrames = 30;           // A voice may be silent or quiet for this long, and still be held.
constexpr int kFramesBeforeHold = 6;      // Ordinary speech fades sooner, so its spans stay as Silero found them.
constexpr float kLeastHeldLevel = 0.25F;  // Of the voice's mean square: -6 dB.
constexpr float kLevelSmoothing = 0.05F;

float times_odds(float probability, float factor) {
  return factor * probability / (factor * probability + 1 - probability);
}

}  // namespace

VoiceTracker::VoiceTracker(Ops& ops, const SileroVad& vad, float threshold)
    : ops_(ops),
      vad_(vad),
      threshold_(threshold),
      doubt_(times_odds(threshold, kDoubtOdds)),
      certainty_(times_odds(threshold, kCertaintyOdds)),
      state_(ops) {}

std::vector<float> VoiceTracker::push(std::span<const float> samples) {
  samples_.insert(samples_.end(), samples.begin(), samples.end());
  std::vector<float> probabilities = vad_(ops_, state_, samples);
  raise_high_voices(probabilities);
  hold_sustained_voices(probabilities);
  samples_.erase(samples_.begin(), samples_.begin() + std::ssize(probabilities) * kFrame);
  return probabilities;
}

std::vector<float> VoiceTracker::finish() { return push(std::vector<float>(kFrame - 1)); }

std::span<const float> VoiceTracker::frame(int index) const {
  return std::span(samples_).subspan(static_cast<std::size_t>(index) * kFrame, kFrame);
}

// Each stretch of doubt is heard in one call, from a fresh state.
void VoiceTracker::raise_high_voices(std::span<float> probabilities) {
  int first = 0;
  for (int i = 0; i < std::ssize(probabilities); ++i) {
    const bool is_speech = probabilities[i] >= threshold_;
    doubtful_frames_ = !is_speech && probabilities[i] >= doubt_ ? doubtful_frames_ + 1 : 0;
    slow_frames_left_ =
        doubtful_frames_ >= kFramesBeforeSlowPass ? kSlowPassFrames : std::max(0, slow_frames_left_ - 1);
    if (slow_frames_left_ > 0) continue;
    hear_slowly(first, probabilities.subspan(first, i - first));
    slow_state_.reset();
    first = i + 1;
  }
  hear_slowly(first, probabilities.subspan(first));
}

// Two frames become three. A frame takes the probability of the last slowed frame that it completes.
void VoiceTracker::hear_slowly(int first_frame, std::span<float> probabilities) {
  if (probabilities.empty()) return;
  if (!slow_state_) {
    slow_state_.emplace(ops_);
    slow_frames_heard_ = 0;
    slow_speech_ = false;
  }
  std::vector<float> slowed(probabilities.size() * kFrame * 3 / 2);
  auto next = slowed.begin();
  for (int i = 0; i < std::ssize(probabilities); ++i) {
    const std::span<const float> samples = frame(first_frame + i);
    for (int thirds = 0; thirds < 3 * kFrame; thirds += 2) {
      const int before = thirds / 3;
      const float rise = samples[std::min(before + 1, kFrame - 1)] - samples[before];
      *next++ = samples[before] + static_cast<float>(thirds % 3) / 3 * rise;
    }
  }
  const std::vector<float> second = vad_(ops_, *slow_state_, slowed);
  const int earlier = 3 * slow_frames_heard_ / 2;
  for (float& probability : probabilities) {
    const float heard = second[3 * ++slow_frames_heard_ / 2 - earlier - 1];
    slow_speech_ |= heard >= certainty_;
    if (slow_speech_ && heard >= threshold_) probability = std::max(probability, heard);
  }
}

void VoiceTracker::hold_sustained_voices(std::span<float> probabilities) {
  const std::vector<float> energies = frame_energies(samples_, {kFrame}, static_cast<int>(probabilities.size()));
  for (int i = 0; float& probability : probabilities) {
    const float level = energies[i++] / kFrame;
    if (probability >= threshold_) {
      if (held_frames_left_ == 0) voice_ = {.level = level};
      voice_.frames = std::min(voice_.frames + 1, kLeastVoiceFrames);
      voice_.level = std::lerp(voice_.level, level, kLevelSmoothing);
      voice_.loud_frames = 0;
      held_frames_left_ = kHoldFrames;
      continue;
    }
    if (held_frames_left_ == 0) continue;
    --held_frames_left_;
    if (probability < doubt_ || voice_.frames < kLeastVoiceFrames) continue;
    if (level >= kLeastHeldLevel * voice_.level) {
      voice_.loud_frames = std::min(voice_.loud_frames + 1, kFramesBeforeHold);
      held_frames_left_ = kHoldFrames;
    }
    if (voice_.loud_frames == kFramesBeforeHold) probability = threshold_;
  }
}

}  // namespace myna
