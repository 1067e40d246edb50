#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <utility>
#include <vector>

#include "runtime/channel.h"

namespace myna {

// Chunks of up to a few seconds, mono, at kSpeechRate. Closing it ends the recording.
using AudioFeed = Channel<std::vector<float>>;

// Reads a recording a little ahead of the job that hears it, so that decoding stays off the scheduler's thread.
class AudioSupply {
 public:
  static constexpr double kChunkSeconds = 5;
  static constexpr std::size_t kChunksAhead = 12;

  using Read = std::function<std::vector<float>(double seconds)>;  // About that much. Empty only at the end.

  AudioSupply(std::shared_ptr<AudioFeed> feed, Read read) : feed_(std::move(feed)), read_(std::move(read)) {}

  // Adds one chunk, or the end. False if the feed is full or closed. Otherwise wake the task.
  bool top_up() {
    if (is_read_ || feed_->size() >= kChunksAhead) return false;
    std::vector<float> samples = read_(kChunkSeconds);
    is_read_ = samples.empty();
    if (is_read_) {
      feed_->close();
    } else {
      feed_->push(std::move(samples));
    }
    return true;
  }

 private:
  std::shared_ptr<AudioFeed> feed_;
  Read read_;
  bool is_read_ = false;
};

}  // namespace myna
