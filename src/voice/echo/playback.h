#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "media/mono_resampler.h"

namespace myna::voice {

// What a player with no delay would make of the replies, which are sent faster than they play. Times count the
// microphone's samples, so the echo of a moment reaches the microphone at that time plus the delay of the round trip.
class Playback {
 public:
  // Queues sound behind what is still to play. `text` starts with its first sample.
  void add(std::int64_t now, std::string_view text, std::span<const float> samples, int rate);

  // The player was told to stop. The rest of the sound is kept for a while, in case it is heard to go on.
  void stop(std::int64_t now);
  void resume() { stopped_at_.reset(); }
  void advance(std::int64_t now);  // Forgets what can no longer echo.

  // Of the last stretch of unbroken playing. Both are long past if there was none.
  std::int64_t start() const { return start_; }
  std::int64_t end() const { return stopped_at_.value_or(queue_end()); }
  std::int64_t queue_end() const { return begin_ + std::ssize(sound_); }  // Had it not been stopped.
  bool is_stopped() const { return stopped_at_.has_value(); }

  std::vector<float> queued(std::int64_t from, int count) const;  // At kSpeechRate, with zeros for silence.
  std::vector<float> played(std::int64_t from, int count) const;  // The same, but silent after a stop.

  // As `spoken_words` gives them. Their times are estimated from their places in a sentence.
  std::vector<std::string> words(std::int64_t from, std::int64_t to) const;
  bool ends_with_question() const;

 private:
  static constexpr std::int64_t kLongAgo = -(std::int64_t{1} << 40);

  struct Piece {
    std::int64_t start = 0;
    std::string text;
  };

  void drop_rest();

  std::deque<float> sound_;
  std::int64_t begin_ = kLongAgo;  // The time of its first sample.
  std::int64_t start_ = kLongAgo;
  std::optional<std::int64_t> stopped_at_;
  std::deque<Piece> pieces_;

  int rate_ = 0;
  std::optional<MonoResampler> resampler_;
};

}  // namespace myna::voice
