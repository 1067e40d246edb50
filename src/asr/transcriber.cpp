#include "asr/transcriber.h"

#include <algorithm>

#include "asr/recognizer.h"
#include "asr/windows/window_source.h"
#include "core/error.h"

namespace myna {
namespace {

constexpr int kMostWindows = 32;  // In a batch.

// Speech detection in the background runs ahead by about ten minutes, so it has work while a full batch is decoded.
constexpr int kBlocksAhead = 40;
constexpr int kBlocksOfAWindow = 2;
constexpr int kBlocksOfAStep = 10;  // Of one recording. They give a GPU as many windows as it encodes at once.

// A command or a language is decided for each stretch of speech, and a pause this long parts two stretches.
constexpr int kCommandPause = to_samples(0.6);
constexpr int kLanguagePause = to_samples(0.35);

PackingOptions packing_for(const RecordingState& state) {
  PackingOptions packing{.capacity = state.window_capacity()};
  if (state.options().language_per_stretch) packing.ending_pause = kLanguagePause;
  if (state.options().grammar) packing.ending_pause = kCommandPause;
  return packing;
}

// All the samples as one window of speech.
class GlanceWindow final : public WindowSource {
 public:
  void push(std::span<const float> samples) override { samples_.assign(samples.begin(), samples.end()); }
  void finish() override {}
  void fill(WindowQueue& queue) override {
    const Speech all{{0, static_cast<int>(samples_.size())}};
    if (all.length() > 0) queue.add({std::exchange(samples_, {}), {all}}, WindowKind::glance);
  }
  bool has_backlog() const override { return false; }
  std::int64_t settled() const override { return 0; }
  std::int64_t queued_until() const override { return 0; }

 private:
  std::vector<float> samples_;
};

class OpenRecording final : public Recording {
 public:
  OpenRecording(std::shared_ptr<RecordingState> state, std::unique_ptr<WindowSource> source, bool fills_passes)
      : state_(std::move(state)), source_(std::move(source)), queue_(state_), fills_passes_(fills_passes) {}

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
  bool done() const override { return finished_ && pending_blocks() == 0 && !queue_.first_unfinished(); }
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
  int pending_blocks() const { return source_->pending_blocks(); }

  // It waits for the blocks of two steps, so that the VAD works on the second while the model encodes the first.
  bool is_filling() const { return fills_passes_ && !finished_ && pending_blocks() < 2 * kBlocksOfAStep; }

  void collect_block() {
    source_->collect_block();
    fill_queue();
  }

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
  bool fills_passes_;
  std::int64_t samples_ = 0;
  double progress_ = 0;
  bool finished_ = false;
};

}  // namespace

struct Transcriber::State {
  using Recordings = std::span<const std::shared_ptr<OpenRecording>>;

  std::unique_ptr<WindowSource> make_source(const RecordingState& state) {
    const std::optional<VadOptions>& options = state.options().vad;
    if (!options) return std::make_unique<SequentialWindows>(state.window_capacity());
    require(vad != nullptr, "these options need a VAD model");
    if (vad->background_threads() == 0) return std::make_unique<SpeechWindows>(*vad, *options, packing_for(state));
    if (!background) background = std::make_shared<BackgroundVad>(*vad);
    return std::make_unique<BackgroundSpeechWindows>(background, *options, packing_for(state));
  }

  std::vector<std::shared_ptr<OpenRecording>> living() const {
    std::vector<std::shared_ptr<OpenRecording>> all;
    for (const auto& recording : recordings) {
      if (auto alive = recording.lock()) all.push_back(std::move(alive));
    }
    return all;
  }

  // Up to that many, from the oldest recording on.
  static std::vector<std::shared_ptr<WindowJob>> waiting_in(Recordings from, int most) {
    std::vector<std::shared_ptr<WindowJob>> jobs;
    for (const auto& recording : from) recording->queue().append_waiting(jobs, most);
    return jobs;
  }

  static int pending_blocks(Recordings of) {
    int blocks = 0;
    for (const auto& recording : of) blocks += recording->pending_blocks();
    return blocks;
  }

  static bool fewer_wait(Recordings among, int windows) { return std::ssize(waiting_in(among, windows)) < windows; }

  // It takes blocks only while the batch lacks windows, and then waits for them. So which windows are encoded together,
  // and with that their rounding, does not depend on the VAD's speed. Returns whether it took any.
  bool collect_blocks(Recordings from) const {
    int rounds = 0;
    for (; rounds < kBlocksOfAStep && pending_blocks(from) > 0 && fewer_wait(from, batch->wanted_windows()); ++rounds) {
      for (const auto& recording : from) recording->collect_block();
    }
    return rounds > 0;
  }

  std::shared_ptr<OpenRecording> add(std::shared_ptr<OpenRecording> recording) {
    std::erase_if(recordings, [](const auto& each) { return each.expired(); });
    recordings.push_back(recording);
    return recording;
  }

  const Recognizer& recognizer;
  const SileroVad* vad;
  std::unique_ptr<WindowBatch> batch;
  std::shared_ptr<BackgroundVad> background;  // Made for the first recording that needs it.
  std::vector<std::weak_ptr<OpenRecording>> recordings;
};

Transcriber::Transcriber(Ops& ops, const Recognizer& recognizer, const SileroVad* vad)
    : state_(std::make_unique<State>(State{recognizer, vad, recognizer.open_batch(ops, kMostWindows)})) {}

Transcriber::~Transcriber() = default;

std::shared_ptr<Recording> Transcriber::open(const TranscribeOptions& options, Source source) {
  const std::shared_ptr<RecordingState> state = state_->recognizer.open_recording(options);
  std::unique_ptr<WindowSource> windows = state_->make_source(*state);
  const bool fills_passes = source == Source::stored && state->options().vad && state_->background;
  return state_->add(std::make_shared<OpenRecording>(state, std::move(windows), fills_passes));
}

std::shared_ptr<Recording> Transcriber::glance(const TranscribeOptions& options, std::span<const float> samples) {
  const std::shared_ptr<RecordingState> state = state_->recognizer.open_recording(options);
  require(std::ssize(samples) <= state->window_capacity(), "{} samples are too many for a glance", samples.size());
  auto recording = state_->add(std::make_shared<OpenRecording>(state, std::make_unique<GlanceWindow>(), false));
  recording->push(samples);
  recording->finish();
  return recording;
}

bool Transcriber::wants_audio() const {
  const auto recordings = state_->living();
  const int room = state_->background ? (kBlocksAhead - State::pending_blocks(recordings)) / kBlocksOfAWindow
                                      : state_->batch->wanted_windows();
  return State::fewer_wait(recordings, room) && std::ranges::none_of(recordings, &OpenRecording::has_backlog);
}

// A push runs the VAD, unless that runs in the background. Then it must bring more than a step uses, or the VAD would
// never get ahead.
int Transcriber::samples_of_a_step() const { return to_samples(state_->background ? 120 : 30); }

bool Transcriber::step() {
  const auto recordings = state_->living();
  WindowBatch& batch = *state_->batch;
  auto ready = recordings;
  if (wants_audio()) std::erase_if(ready, [](const auto& recording) { return recording->is_filling(); });
  const bool collected = state_->collect_blocks(ready);
  const bool worked = batch.admit(State::waiting_in(ready, batch.wanted_windows())) || batch.step() || collected;
  for (const auto& recording : recordings) recording->collect();
  return worked;
}

}  // namespace myna
