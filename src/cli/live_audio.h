#pragma once

#include <condition_variable>
#include <exception>
#include <functional>
#include <mutex>
#include <span>
#include <string>
#include <thread>
#include <vector>

#include "asr/options.h"
#include "media/audio_reader.h"
#include "media/microphone.h"

namespace myna::cli {

// Reads a microphone or a stream on its own thread, so that all that has arrived can be taken without waiting.
class LiveAudio {
 public:
  // Beyond this, reading pauses. A file on standard input arrives far faster than it is captioned.
  static constexpr std::size_t kMaxWaiting = std::size_t{10} * kSpeechRate;

  struct Source {
    std::function<std::span<const float>()> read;  // Waits for samples. Empty at the end.
    std::function<void()> stop;                    // Makes `read` come to the end. Safe in a signal handler.
    std::function<std::vector<std::string>()> take_warnings;
  };

  struct Arrival {
    std::vector<float> samples;
    std::vector<std::string> warnings;
    bool ended = false;
    std::exception_ptr error;  // What ended it, if anything did.
  };

  explicit LiveAudio(Source source);
  ~LiveAudio();

  void wait();  // Until there are samples or the source has ended.
  Arrival take();

 private:
  void read_to_end(const std::stop_token& abandoned);

  Source source_;
  std::mutex mutex_;
  std::condition_variable_any changed_;
  Arrival waiting_;
  std::jthread reader_;
};

bool standard_input_is_redirected();

LiveAudio::Source source_of(const std::shared_ptr<AudioReader>& reader);
LiveAudio::Source source_of(const std::shared_ptr<Microphone>& microphone);  // Says which one it is.

}  // namespace myna::cli
