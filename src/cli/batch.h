#pragma once

#include <deque>
#include <filesystem>
#include <functional>
#include <future>
#include <memory>
#include <optional>
#include <vector>

#include "runtime/jobs/transcription.h"

namespace myna::cli {

// Receives what becomes of one input.
class Sink {
 public:
  virtual ~Sink() = default;

  virtual void hear(const Channels& /*stretch*/) {}
  virtual void progress(double /*seconds_done*/, std::optional<double> /*fraction*/) {}
  virtual void add(const Segment& segment) = 0;
  virtual bool wants_only_language() const { return false; }  // It is then finished as soon as that is known.
  virtual void finish(RecordingSummary summary) = 0;
};

// Transcribes many inputs with one model. Several are open at once, so that short files share a batch.
class Batch {
 public:
  using MakeSink = std::function<std::unique_ptr<Sink>(std::size_t input)>;

  // Starts to open the first of the inputs, of which there is at least one. Load the model meanwhile.
  Batch(std::vector<std::filesystem::path> inputs, const AudioReaderOptions& audio);

  // Sinks get their text one after another, in order. An input that fails is reported, and the rest go on.
  // Returns whether all succeeded.
  bool run(const std::shared_ptr<LoadedRecognizer>& model, TranscriptionRequest request, const MakeSink& make_sink);

 private:
  struct OpenInput {
    std::unique_ptr<Sink> sink;
    Transcription transcription;
  };

  bool has_room() const;
  void open_next(const std::shared_ptr<LoadedRecognizer>& model, const TranscriptionRequest& request,
                 const MakeSink& make_sink);
  static bool deliver(OpenInput& input, std::chrono::milliseconds patience);
  bool succeeds(const std::function<void()>& work);

  std::vector<std::filesystem::path> inputs_;
  std::future<AudioInput> first_audio_;
  std::size_t next_input_ = 0;
  Scheduler scheduler_{kUnlimitedJobs};
  std::deque<OpenInput> open_;  // Only the last may have audio that is not yet read.
  bool failed_ = false;
};

}  // namespace myna::cli
