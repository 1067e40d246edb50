#include "runtime/jobs/speech.h"

#include <utility>

#include "runtime/jobs/refusal.h"
#include "runtime/loaded_models.h"

namespace myna {
namespace {

constexpr std::size_t kMostUntaken = 4;

class SpeechJob final : public Producer<SpeechOutput> {
 public:
  SpeechJob(std::shared_ptr<LoadedSpeechModel> model, SpeechOptions options, std::string text,
            std::optional<VoiceSample> sample)
      : model_(std::move(model)), options_(std::move(options)), text_(std::move(text)), sample_(std::move(sample)) {}

  bool step() override {
    if (const auto sample = std::exchange(sample_, std::nullopt)) {
      options_.voice.clone =
          std::make_shared<const ClonedVoice>(model_->model->clone(*model_->ops, sample->clip, sample->transcript));
      return true;
    }
    if (!utterance_) {
      open_or_refuse([&] { utterance_ = model_->synthesizers.bulk->open(options_); });
      utterance_->push(text_);
      utterance_->finish();
    }
    if (output()->size() >= kMostUntaken) return false;
    SpeechOutput speech = utterance_->take_output();
    is_done_ = utterance_->done();
    if (speech.samples.empty()) return false;
    output()->push(std::move(speech));
    return true;
  }

  bool done() const override { return is_done_; }
  Batch* batch() override { return &model_->synthesizers.bulk; }

 private:
  std::shared_ptr<LoadedSpeechModel> model_;
  SpeechOptions options_;
  std::string text_;
  std::optional<VoiceSample> sample_;  // Until it is cloned.
  std::shared_ptr<Utterance> utterance_;
  bool is_done_ = false;
};

class CloningJob final : public Producer<ClonedVoice> {
 public:
  CloningJob(std::shared_ptr<LoadedSpeechModel> model, std::vector<float> clip, std::string transcript)
      : model_(std::move(model)), clip_(std::move(clip)), transcript_(std::move(transcript)) {}

  bool step() override {
    output()->push(model_->model->clone(*model_->ops, clip_, transcript_));
    is_done_ = true;
    return true;
  }

  bool done() const override { return is_done_; }

 private:
  std::shared_ptr<LoadedSpeechModel> model_;
  std::vector<float> clip_;
  std::string transcript_;
  bool is_done_ = false;
};

}  // namespace

Task<SpeechOutput> start_speech(Scheduler& scheduler, std::shared_ptr<LoadedSpeechModel> model, SpeechOptions options,
                                std::string text, std::optional<VoiceSample> sample) {
  return {scheduler,
          std::make_unique<SpeechJob>(std::move(model), std::move(options), std::move(text), std::move(sample))};
}

Task<ClonedVoice> start_cloning(Scheduler& scheduler, std::shared_ptr<LoadedSpeechModel> model, std::vector<float> clip,
                                std::string transcript) {
  return {scheduler, std::make_unique<CloningJob>(std::move(model), std::move(clip), std::move(transcript))};
}

}  // namespace myna
