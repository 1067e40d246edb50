#include "runtime/jobs/captioning.h"

#include <optional>
#include <utility>

#include "runtime/jobs/refusal.h"
#include "runtime/jobs/speaker_labeller.h"

namespace myna {
namespace {

constexpr std::size_t kMostBacklog = 60 * kSpeechRate;

class CaptioningJob final : public Producer<LiveUpdate> {
 public:
  CaptioningJob(std::shared_ptr<LoadedRecognizer> model, TranscribeOptions options, const LiveOptions& live,
                const SpeakerRequest& speakers, std::shared_ptr<SampleFeed> audio)
      : model_(std::move(model)), options_(std::move(options)), live_(live), audio_(std::move(audio)) {
    speakers.check();
    if (!speakers.by_voices()) return;
    DiarizeOptions diarizing = speakers.diarize_options(options_.start_time);
    diarizing.count.least = 1;  // The others may not have spoken yet.
    labeller_.emplace(model_->diarizer(), std::move(diarizing));
    options_.word_times = true;
  }

  bool step() override {
    if (!captioner_) {
      open_or_refuse([&] { captioner_.emplace(*model_->ops, *model_->model, model_->vad, options_, live_); });
    }
    feed();
    if (label()) return true;
    const bool worked = captioner_->step();
    warn(captioner_->take_warnings());
    LiveUpdate update = captioner_->take_update();
    if (labeller_ && !update.committed.empty()) {
      labeller_->settle(update.committed.back().end);
      labeller_->hold(std::move(update.committed));
      held_guess_ = std::move(update.tentative);
      return true;
    }
    if (!update.committed.empty() || update.tentative) yield(std::move(update));
    if (worked) return true;
    is_done_ = is_finished_;
    return std::exchange(backlog_, 0) > 0;
  }

  bool done() const override { return is_done_; }

 private:
  // The captioner rests while a phrase waits for its speakers, so that the updates keep their order.
  bool label() {
    if (!labeller_) return false;
    if (labeller_->step()) return true;
    if (auto labelled = labeller_->take()) yield({std::move(labelled->segments), std::move(held_guess_)});
    return false;
  }

  // Audio that comes faster than it is spoken waits in the feed, so that a step stays short.
  void feed() {
    while (backlog_ < kMostBacklog) {
      const auto chunk = audio_->take();
      if (!chunk) break;
      captioner_->push(*chunk);
      if (labeller_) labeller_->push(*chunk);
      backlog_ += chunk->size();
    }
    if (audio_->ended() && !std::exchange(is_finished_, true)) captioner_->finish();
  }

  std::shared_ptr<LoadedRecognizer> model_;
  TranscribeOptions options_;
  LiveOptions live_;
  std::shared_ptr<SampleFeed> audio_;
  std::optional<LiveCaptioner> captioner_;
  std::optional<SpeakerLabeller> labeller_;
  std::optional<std::string> held_guess_;  // It came with the phrase that the labeller holds.
  std::size_t backlog_ = 0;                // Samples pushed since the captioner was last idle.
  bool is_finished_ = false;
  bool is_done_ = false;
};

}  // namespace

Task<LiveUpdate> start_captioning(Scheduler& scheduler, std::shared_ptr<LoadedRecognizer> model,
                                  TranscribeOptions options, const LiveOptions& live, const SpeakerRequest& speakers,
                                  std::shared_ptr<SampleFeed> audio) {
  return {scheduler,
          std::make_unique<CaptioningJob>(std::move(model), std::move(options), live, speakers, std::move(audio)),
          Priority::live};
}

}  // namespace myna
