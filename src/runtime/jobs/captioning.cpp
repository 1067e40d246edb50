#include "runtime/jobs/captioning.h"

#include <optional>
#include <utility>

#include "runtime/jobs/refusal.h"

namespace myna {
namespace {

constexpr std::size_t kMostBacklog = 60 * kSpeechRate;

class CaptioningJob final : public Producer<LiveUpdate> {
 public:
  CaptioningJob(std::shared_ptr<LoadedRecognizer> model, TranscribeOptions options, const LiveOptions& live,
                std::shared_ptr<SampleFeed> audio)
      : model_(std::move(model)), options_(std::move(options)), live_(live), audio_(std::move(audio)) {}

  bool step() override {
    if (!captioner_) {
      open_or_refuse([&] { captioner_.emplace(*model_->ops, *model_->model, model_->vad, options_, live_); });
    }
    feed();
    const bool worked = captioner_->step();
    warn(captioner_->take_warnings());
    if (LiveUpdate update = captioner_->take_update(); !update.committed.empty() || update.tentative) {
      yield(std::move(update));
    }
    if (worked) return true;
    is_done_ = is_finished_;
    return std::exchange(backlog_, 0) > 0;
  }

  bool done() const override { return is_done_; }

 private:
  // Audio that comes faster than it is spoken waits in the feed, so that a step stays short.
  void feed() {
    while (backlog_ < kMostBacklog) {
      const auto chunk = audio_->take();
      if (!chunk) break;
      captioner_->push(*chunk);
      backlog_ += chunk->size();
    }
    if (audio_->ended() && !std::exchange(is_finished_, true)) captioner_->finish();
  }

  std::shared_ptr<LoadedRecognizer> model_;
  TranscribeOptions options_;
  LiveOptions live_;
  std::shared_ptr<SampleFeed> audio_;
  std::optional<LiveCaptioner> captioner_;
  std::size_t backlog_ = 0;  // Samples pushed since the captioner was last idle.
  bool is_finished_ = false;
  bool is_done_ = false;
};

}  // namespace

Task<LiveUpdate> start_captioning(Scheduler& scheduler, std::shared_ptr<LoadedRecognizer> model,
                                  TranscribeOptions options, const LiveOptions& live,
                                  std::shared_ptr<SampleFeed> audio) {
  return {scheduler, std::make_unique<CaptioningJob>(std::move(model), std::move(options), live, std::move(audio)),
          Priority::live};
}

}  // namespace myna
