#pragma once

#include <cstdint>

namespace myna::voice {

// Durations are in seconds.
struct TurnOptions {
  float threshold = 0.5F;  // Speech starts at this probability, and stops 0.15 below it.
  double lead_in = 0.3;    // Sound kept from before the speech.
  double silence = 0.5;    // Ends a turn.
  double patience = 0;     // If longer, the most silence that a turn gets if it seems unfinished.
  float boldness = 0;      // Log odds that are added to the evidence that it is finished.
};

// Follows one speaker's turns, from the probability of speech in each of Silero's frames.
class TurnDetector {
 public:
  enum class Change : std::uint8_t { none, started, faltered, paused, resumed };

  // One frame may be a click. Each further one delays an interruption by 32 ms.
  static constexpr int kOnsetFrames = 2;
  // Speech falters at its first quiet frame. It has paused after this many, which is longer than the gaps within words.
  static constexpr int kPauseFrames = 4;

  explicit TurnDetector(const TurnOptions& options = {}) : options_(options) {}

  void configure(const TurnOptions& options) { options_ = options; }
  Change push(float probability);
  void end_turn() { *this = TurnDetector(options_); }

  bool in_turn() const { return speech_frames_ >= kOnsetFrames; }
  bool is_speaking() const { return in_turn() && quiet_frames_ == 0; }
  bool is_paused() const { return quiet_frames_ >= kPauseFrames; }
  double silence() const;  // Since the turn's last speech.

  bool may_end() const { return is_paused() && silence() >= options_.silence; }
  bool must_end() const { return may_end() && silence() >= options_.patience; }

 private:
  TurnOptions options_;
  int speech_frames_ = 0;  // In a row, up to the onset.
  int quiet_frames_ = 0;
};

}  // namespace myna::voice
