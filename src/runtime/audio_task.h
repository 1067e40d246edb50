#pragma once

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <memory>
#include <optional>
#include <utility>

#include "runtime/audio_input.h"
#include "runtime/task.h"

namespace myna {

// Stretches of a recording at kSpeechRate, on their way to a job. Closing it ends the recording.
using AudioFeed = Channel<Channels>;

// A task whose job hears a recording. The thread that takes its results also decodes the recording, a minute ahead of
// the job. That keeps decoding off the scheduler's thread, and memory flat however long the recording is.
template <class Output>
class AudioTask {
 public:
  // `make_job` takes the recording and the feed.
  template <class MakeJob>
  AudioTask(Scheduler& scheduler, AudioInput audio, const MakeJob& make_job)
      : audio_(std::move(audio)), task_(scheduler, make_job(audio_, feed_)) {}

  static constexpr std::size_t kStretchesAhead = 12;

  // Decodes one more stretch. Returns false if the job has enough waiting, a pipe is quiet, or all is read.
  bool read_ahead(const WarningSink& warn) {
    constexpr double kStretchSeconds = 5;
    if (!wants_audio() || !audio_.await({})) return false;
    Channels stretch = audio_.read(kStretchSeconds, warn, AudioInput::Wait::no);
    if (!stretch.empty()) feed_->push(std::move(stretch));
    if (audio_.has_ended()) feed_->close();
    task_.wake();
    return true;
  }

  // As Task::take, but it may return early with nothing, to be called again for more decoding.
  std::optional<Output> take(std::chrono::milliseconds patience, const WarningSink& warn) {
    // While a pipe is quiet, the job may still have results, so the wait alternates between the two.
    constexpr std::chrono::milliseconds kLongestWaitForPipe{20};
    if (read_ahead(warn)) return task_.take({}, warn);
    if (!wants_audio()) return task_.take(patience, warn);
    std::optional<Output> result = task_.take({}, warn);
    if (!result) audio_.await(std::min(patience, kLongestWaitForPipe));
    return result;
  }

  bool ended() const { return task_.ended(); }
  void cancel() const { task_.cancel(); }

  const AudioInput& audio() const { return audio_; }
  bool has_taken_all_audio() const { return feed_->ended(); }

 private:
  bool wants_audio() const { return !audio_.has_ended() && feed_->size() < kStretchesAhead; }

  AudioInput audio_;
  std::shared_ptr<AudioFeed> feed_ = std::make_shared<AudioFeed>();
  Task<Output> task_;
};

}  // namespace myna
