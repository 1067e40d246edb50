#include "asr/transcriber.h"

#include <algorithm>

#include "asr/windows/window_batch.h"
#include "asr/windows/window_source.h"
#include "core/error.h"

namespace myna {
namespace {

// A command or a language is decided for each stretch of speech, and a pause this long parts two stretches.
constexpr int kCommandPause = to_samples(0.6);
constexpr int kLanguagePause = to_samples(0.35);

std::unique_ptr<WindowSource> make_source(Ops& ops, const SileroVad* vad, const Steering& steering) {
  const TranscribeOptions& options = steering.options();
  if (!options.vad) return std::make_unique<SequentialWindows>(steering.window_capacity());
  require(vad != nullptr, "these options need a VAD model");
  PackingOptions packing{.capacity = steering.window_capacity()};
  if (options.language_per_stretch) packing.ending_pause = kLanguagePause;
  if (options.grammar) packing.ending_pause = kCommandPause;
  return std::make_unique<SpeechWindows>(ops, *vad, *options.vad, packing);
}

class OpenRecording final : public Recording {
 public:
  OpenRecording(Ops& ops, const Whisper& model, const SileroVad* vad, const TranscribeOptions& options)
      : steering_(std::make_shared<Steering>(model, options)),
        source_(make_source(ops, vad, *steering_)),
        queue_(steering_) {}

  void push(std::span<const float> samples) override {
    require(!finished_, "samples came after the end of the recording");
    samples_ += std::ssize(samples);
    source_->push(samples);
    source_->fill(queue_);
  }

  void finish() override {
    if (!std::exchange(finished_, true)) source_->finish();
    source_->fill(queue_);
  }

  std::vector<Segment> take_segments() override { return queue_.take_segments(); }
  bool done() const override { return finished_ && !queue_.first_unfinished(); }
  double progress() const override {
    return to_seconds(done() ? samples_ : queue_.first_unfinished().value_or(source_->settled()));
  }
  std::string language() const override { return steering_->recording_language(); }
  float language_probability() const override { return steering_->language_probability(); }
  std::vector<std::string> take_warnings() override { return steering_->take_warnings(); }

  const WindowQueue& queue() const { return queue_; }
  bool has_backlog() const { return !finished_ && source_->has_backlog(); }

  void collect() {
    queue_.collect();
    source_->fill(queue_);
  }

 private:
  std::shared_ptr<Steering> steering_;
  std::unique_ptr<WindowSource> source_;
  WindowQueue queue_;
  std::int64_t samples_ = 0;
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
    const int wanted = batch.wanted_windows();
    std::vector<std::shared_ptr<WindowJob>> jobs;
    for (const auto& recording : from) recording->queue().append_waiting(jobs, wanted);
    return jobs;
  }

  Ops& ops;
  const Whisper& model;
  const SileroVad* vad;
  WindowBatch batch;
  std::vector<std::weak_ptr<OpenRecording>> recordings;
};

Transcriber::Transcriber(Ops& ops, const Whisper& model, const SileroVad* vad)
    : state_(std::make_unique<State>(State{ops, model, vad, {ops, model}})) {}

Transcriber::~Transcriber() = default;

std::shared_ptr<Recording> Transcriber::open(const TranscribeOptions& options) {
  std::erase_if(state_->recordings, [](const auto& recording) { return recording.expired(); });
  auto recording = std::make_shared<OpenRecording>(state_->ops, state_->model, state_->vad, options);
  state_->recordings.push_back(recording);
  return recording;
}

bool Transcriber::wants_audio() const {
  const auto recordings = state_->living();
  return std::ssize(state_->waiting_in(recordings)) < state_->batch.wanted_windows() &&
         std::ranges::none_of(recordings, &OpenRecording::has_backlog);
}

bool Transcriber::step() {
  const auto recordings = state_->living();
  const bool worked = state_->batch.admit(state_->waiting_in(recordings)) || state_->batch.step();
  for (const auto& recording : recordings) recording->collect();
  return worked;
}

}  // namespace myna
