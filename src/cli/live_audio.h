#pragma once

#include <condition_variable>
#include <exception>
#include <filesystem>
#include <functional>
#include <future>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <thread>
#include <vector>

#include "asr/options.h"
#include "cli/flags.h"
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

struct LiveInputSettings {
  std::filesystem::path stream;  // Empty: standard input if it is redirected, and else the microphone.
  std::optional<std::string> microphone;
  AudioReaderOptions audio{.live = true};
};

Flag microphone_flag(LiveInputSettings& settings);

// A stream or a microphone. Make it before loading the models, so that a mistake shows before any download.
class LiveInput {
 public:
  explicit LiveInput(const LiveInputSettings& settings);

  bool is_standard_input() const { return stream_ == "-"; }
  LiveAudio::Source open();  // Once. It says which microphone it listens to.

 private:
  std::filesystem::path stream_;
  MicrophoneOptions microphone_;
  std::future<AudioReader> opening_;
};

}  // namespace myna::cli
