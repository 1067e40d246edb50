#include "runtime/jobs/speech.h"

#include <utility>

#include "runtime/jobs/refusal.h"
#include "runtime/loaded_models.h"

namespace myna {
namespace {

constexpr std::size_t kMostUntaken = 4;

ClonedVoice clone_voice(const LoadedSpeechModel& loaded, const VoiceSample& sample) {
  return loaded.model->clone(*loaded.ops, sample.clip, sample.transcript);
}

class SpeechJob final : public Producer<SpeechUpdate> {
 public:
  SpeechJob(std::shared_ptr<LoadedSpeechModel> model, SpeechOptions options, std::shared_ptr<TextChannel> text,
            std::optional<VoiceSample> sample)
      : model_(std::move(model)), options_(std::move(options)), text_(std::move(text)), sample_(std::move(sample)) {}

  bool step() override {
    if (const auto sample = std::exchange(sample_, std::nullopt)) {
      options_.voice.clone = std::make_shared<const ClonedVoice>(clone_voice(*model_, *sample));
      return true;
    }
    if (!utterance_) open_or_refuse([&] { utterance_ = model_->synthesizers.bulk->open(options_); });
    feed();
    if (untaken() >= kMostUntaken) return false;

    SpeechUpdate update{utterance_->take_output(), utterance_->wants_text() && !has_asked_};
    warn(utterance_->take_warnings());
    is_done_ = utterance_->done();
    has_asked_ |= update.wants_text;
    has_spoken_ |= !update.samples.empty();
    if (is_done_ && !has_spoken_) warn(kNothingToPronounce);
    if (update.samples.empty() && !update.wants_text) return false;
    yield(std::move(update));
    return true;
  }

  bool done() const override { return is_done_; }
  bool waits_for_client() const override { return untaken() >= kMostUntaken || has_asked_; }
  Batch* batch() override { return &model_->synthesizers.bulk; }

 private:
  void feed() {
    while (const std::optional<std::string> more = text_->take()) {
      utterance_->push(*more);
      has_asked_ = false;
    }
    if (text_->ended()) utterance_->finish();
  }

  std::shared_ptr<LoadedSpeechModel> model_;
  SpeechOptions options_;
  std::shared_ptr<TextChannel> text_;
  std::optional<VoiceSample> sample_;  // Until it is cloned.
  std::shared_ptr<Utterance> utterance_;
  bool has_asked_ = false;  // For more text, since the last that came.
  bool has_spoken_ = false, is_done_ = false;
};

class CloningJob final : public Producer<ClonedVoice> {
 public:
  CloningJob(std::shared_ptr<LoadedSpeechModel> model, VoiceSample sample)
      : model_(std::move(model)), sample_(std::move(sample)) {}

  bool step() override {
    yield(clone_voice(*model_, sample_));
    is_done_ = true;
    return true;
  }

  bool done() const override { return is_done_; }

 private:
  std::shared_ptr<LoadedSpeechModel> model_;
  VoiceSample sample_;
  bool is_done_ = false;
};

}  // namespace

Task<SpeechUpdate> start_speech(Scheduler& scheduler, std::shared_ptr<LoadedSpeechModel> model, SpeechOptions options,
                                std::string text, std::optional<VoiceSample> sample) {
  auto feed = std::make_shared<TextChannel>();
  feed->push(std::move(text));
  feed->close();
  return {scheduler,
          std::make_unique<SpeechJob>(std::move(model), std::move(options), std::move(feed), std::move(sample))};
}

Task<SpeechUpdate> start_speech(Scheduler& scheduler, std::shared_ptr<LoadedSpeechModel> model, SpeechOptions options,
                                std::shared_ptr<TextChannel> text) {
  return {scheduler, std::make_unique<SpeechJob>(std::move(model), std::move(options), std::move(text), std::nullopt)};
}

Task<ClonedVoice> start_cloning(Scheduler& scheduler, std::shared_ptr<LoadedSpeechModel> model, VoiceSample sample) {
  return {scheduler, std::make_unique<CloningJob>(std::move(model), std::move(sample))};
}

}  // namespace myna
