#include "asr/transcriber.h"

#include <algorithm>

#include "asr/recognizer.h"
#include "asr/windows/window_source.h"
#include "core/error.h"

namespace myna {
namespace {

constexpr int kMostWindows = 16;  // In a batch.

// A command or a language is decided for each stretch of speech, and a pause this long parts two stretches.
constexpr int kCommandPause = to_samples(0.6);
constexpr int kLanguagePause = to_samples(0.35);

std::unique_ptr<WindowSource> make_source(Ops& ops, const SileroVad* vad, const RecordingState& state) {
  const TranscribeOptions& options = state.options();
  if (!options.vad) return std::make_unique<SequentialWindows>(state.window_capacity());
  require(vad != nullptr, "these options need a VAD model");
  PackingOptions packing{.capacity = state.window_capacity()};
  if (options.language_per_stretch) packing.ending_pause = kLanguagePause;
  if (options.grammar) packing.ending_pause = kCommandPause;
  return std::make_unique<SpeechWindows>(ops, *vad, *options.vad, packing);
}

class OpenRecording final : public Recording {
 public:
  OpenRecording(Ops& ops, const Recognizer& recognizer, const SileroVad* vad, const TranscribeOptions& options)
      : state_(recognizer.open_recording(options)), source_(make_source(ops, vad, *state_)), queue_(state_) {}

  void push(std::span<const float> samples) override {
    require(!finished_, "samples came after the end of the recording");
    samples_ += std::ssize(samples);
    source_->push(samples);
    fill_queue();
  }

  void finish() override {
    if (!std::exchange(finished_, true)) source_->finish();
    fill_queue();
  }

  std::vector<Segment> take_segments() override { return queue_.take_segments(); }
  bool done() const override { return finished_ && !queue_.first_unfinished(); }
  double settled() const override {
    return to_seconds(done() ? samples_ : queue_.first_unfinished().value_or(source_->settled()));
  }
  double progress() const override { return done() ? to_seconds(samples_) : progress_; }
  std::string language() const override { return state_->language(); }
  float language_probability() const override { return state_->language_probability(); }
  std::vector<LanguageChange> language_changes() const override { return queue_.language_changes(); }
  std::vector<std::string> take_warnings() override { return state_->take_warnings(); }

  const WindowQueue& queue() const { return queue_; }
  bool has_backlog() const { return !finished_ && source_->has_backlog(); }

  void collect() {
    queue_.collect();
    fill_queue();
  }

 private:
  void fill_queue() {
    source_->fill(queue_);
    progress_ =
        std::max(progress_, (static_cast<double>(source_->queued_until()) - queue_.samples_left()) / kSpeechRate);
  }

  std::shared_ptr<RecordingState> state_;
  std::unique_ptr<WindowSource> source_;
  WindowQueue queue_;
  std::int64_t samples_ = 0;
  double progress_ = 0;
  bool finished_ = false;
};

}  // namespace

struct Transcriber::State {
  std::vector<std::shared_ptr<OpenRecording>> living() const {
    std::vector<std::shared_ptr<OpenRecording>> all;
    for (const auto& recording : recordings) {
      if (auto alive = recording.lock()) all.push_back(std::move(alive));
    }
    return all;
  }

  // As many as the batch wants, from the oldest recording on.
  std::vector<std::shared_ptr<WindowJob>> waiting_in(std::span<const std::shared_ptr<OpenRecording>> from) const {
    const int wanted = batch->wanted_windows();
    std::vector<std::shared_ptr<WindowJob>> jobs;
    for (const auto& recording : from) recording->queue().append_waiting(jobs, wanted);
    return jobs;
  }

  Ops& ops;
  const Recognizer& recognizer;
  const SileroVad* vad;
  std::unique_ptr<WindowBatch> batch;
  std::vector<std::weak_ptr<OpenRecording>> recordings;
};

Transcriber::Transcriber(Ops& ops, const Recognizer& recognizer, const SileroVad* vad)
    : state_(std::make_unique<State>(State{ops, recognizer, vad, recognizer.open_batch(ops, kMostWindows)})) {}

Transcriber::~Transcriber() = default;

std::shared_ptr<Recording> Transcriber::open(const TranscribeOptions& options) {
  std::erase_if(state_->recordings, [](const auto& recording) { return recording.expired(); });
  auto recording = std::make_shared<OpenRecording>(state_->ops, state_->recognizer, state_->vad, options);
  state_->recordings.push_back(recording);
  return recording;
}

bool Transcriber::wants_audio() const {
  const auto recordings = state_->living();
  return std::ssize(state_->waiting_in(recordings)) < state_->batch->wanted_windows() &&
         std::ranges::none_of(recordings, &OpenRecording::has_backlog);
}

bool Transcriber::step() {
  const auto recordings = state_->living();
  const bool worked = state_->batch->admit(state_->waiting_in(recordings)) || state_->batch->step();
  for (const auto& recording : recordings) recording->collect();
  return worked;
}

}  // namespace myna
