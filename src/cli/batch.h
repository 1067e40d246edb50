#pragma once

#include <cstddef>
#include <deque>
#include <filesystem>
#include <functional>
#include <future>
#include <memory>
#include <vector>

#include "cli/engine.h"
#include "cli/job.h"

namespace myna::cli {

// Transcribes many inputs through one Transcriber, so that short files share a batch.
class Batch {
 public:
  using MakeSink = std::function<std::unique_ptr<Sink>(std::size_t input)>;

  // Starts to open the first of the inputs, of which there is at least one. Load the engine meanwhile.
  Batch(std::vector<std::filesystem::path> inputs, const AudioReaderOptions& audio);

  // Sinks get their text one after another, in order. An input that fails is reported, and the rest go on.
  // Returns whether all succeeded.
  bool run(Engine& engine, const JobOptions& options, const MakeSink& make_sink);

 private:
  bool can_feed() const;
  void feed(Transcriber& transcriber, const JobOptions& options, const MakeSink& make_sink);
  bool deliver();

  std::vector<std::filesystem::path> inputs_;
  std::future<AudioReader> first_reader_;
  std::size_t next_input_ = 0;
  std::deque<Job> jobs_;  // Only the last may still have audio.
  bool failed_ = false;
};

}  // namespace myna::cli
