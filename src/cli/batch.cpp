#include "cli/batch.h"

#include <exception>
#include <utility>

#include "cli/inputs.h"
#include "cli/terminal.h"
#include "core/error.h"

namespace myna::cli {
namespace {

constexpr std::size_t kMaxJobs = 64;  // Silent files never fill the transcriber's batch.

}  // namespace

Batch::Batch(std::vector<std::filesystem::path> inputs, const AudioReaderOptions& audio)
    : inputs_(std::move(inputs)), first_reader_(open_audio_early(inputs_.front(), audio)) {}

bool Batch::run(Engine& engine, const JobOptions& options, const MakeSink& make_sink) {
  Transcriber transcriber(*engine.ops, engine.whisper, engine.vad.get());
  transcriber.open(options.transcribe);  // Bad options are one error, not one for each input.

  while (!jobs_.empty() || next_input_ < inputs_.size()) {
    const bool stepped = !(can_feed() && transcriber.wants_audio()) && transcriber.step();
    const bool feeds = !stepped && can_feed();
    if (feeds) feed(transcriber, options, make_sink);
    const bool delivered = deliver();
    require(stepped || feeds || delivered, "transcription stopped before the end of the audio");
  }
  clear_status();
  return !failed_;
}

bool Batch::can_feed() const {
  return (!jobs_.empty() && jobs_.back().has_audio()) || (next_input_ < inputs_.size() && jobs_.size() < kMaxJobs);
}

void Batch::feed(Transcriber& transcriber, const JobOptions& options, const MakeSink& make_sink) {
  try {
    if (!jobs_.empty() && jobs_.back().has_audio()) return jobs_.back().feed();
    const std::size_t index = next_input_++;
    AudioReader reader = index == 0 ? first_reader_.get() : open_audio(inputs_[index], options.audio);
    jobs_.emplace_back(display_name(inputs_[index]), std::move(reader), transcriber, options, make_sink(index));
  } catch (const std::exception& error) {
    print_error(error.what());
    failed_ = true;
    if (!jobs_.empty() && jobs_.back().has_audio()) jobs_.pop_back();
  }
}

// Whether a job has ended.
bool Batch::deliver() {
  try {
    if (jobs_.empty() || !jobs_.front().deliver()) return false;
  } catch (const std::exception& error) {
    print_error(error.what());
    failed_ = true;
  }
  jobs_.pop_front();
  return true;
}

}  // namespace myna::cli
