#include "runtime/jobs/transcription.h"

#include <utility>

#include "runtime/jobs/refusal.h"
#include "runtime/loaded_models.h"

namespace myna {
namespace {

constexpr std::int64_t kWindowSamples = std::int64_t{30} * kSpeechRate;

class TranscriptionJob final : public Producer<TranscriptionUpdate> {
 public:
  TranscriptionJob(std::shared_ptr<LoadedWhisper> whisper, TranscribeOptions options, std::shared_ptr<AudioFeed> audio)
      : whisper_(std::move(whisper)), options_(std::move(options)), audio_(std::move(audio)) {}

  bool step() override {
    if (!recording_) open_or_refuse([&] { recording_ = whisper_->transcribers.bulk->open(options_); });
    const bool has_fed = feed();
    std::vector<Segment> segments = recording_->take_segments();
    const bool has_new_language = std::exchange(language_, recording_->language()) != recording_->language();
    if (!has_fed && !has_new_language && segments.empty() && !done()) return false;

    output()->push({std::move(segments), recording_->progress(), language_, recording_->language_probability(),
                    recording_->take_warnings()});
    return true;
  }

  bool done() const override { return recording_ && recording_->done(); }
  Batch* batch() override { return &whisper_->transcribers.bulk; }

 private:
  // The first window goes in even if the batch is full, so that a short clip does not wait for an hour's recording.
  bool feed() {
    const std::int64_t before = samples_;
    while (samples_ - before < kWindowSamples &&
           (samples_ <= kWindowSamples || whisper_->transcribers.bulk->wants_audio())) {
      const auto chunk = audio_->take();
      if (!chunk) break;
      recording_->push(*chunk);
      samples_ += std::ssize(*chunk);
    }
    if (is_finished_ || !audio_->ended()) return samples_ > before;
    recording_->finish();
    is_finished_ = true;
    return true;
  }

  std::shared_ptr<LoadedWhisper> whisper_;
  TranscribeOptions options_;
  std::shared_ptr<AudioFeed> audio_;
  std::shared_ptr<Recording> recording_;
  std::string language_;  // As last sent.
  std::int64_t samples_ = 0;
  bool is_finished_ = false;
};

}  // namespace

Task<TranscriptionUpdate> start_transcription(Scheduler& scheduler, std::shared_ptr<LoadedWhisper> whisper,
                                              TranscribeOptions options, std::shared_ptr<AudioFeed> audio) {
  return {scheduler, std::make_unique<TranscriptionJob>(std::move(whisper), std::move(options), std::move(audio))};
}

}  // namespace myna
