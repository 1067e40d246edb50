#include "runtime/jobs/detection.h"

#include <cstdint>
#include <optional>
#include <utility>

#include "asr/vad/speech_detector.h"
#include "runtime/jobs/refusal.h"

namespace myna {
namespace {

class DetectionJob final : public Producer<DetectionUpdate> {
 public:
  DetectionJob(std::shared_ptr<LoadedVad> vad, const VadOptions& options, std::shared_ptr<AudioFeed> audio)
      : vad_(std::move(vad)), options_(options), audio_(std::move(audio)) {}

  bool step() override {
    if (!detector_) open_or_refuse([&] { detector_.emplace(*vad_->ops, vad_->model, options_); });
    if (const auto chunk = audio_->take()) {
      detector_->push(*chunk);
      samples_ += std::ssize(*chunk);
    } else if (audio_->ended()) {
      detector_->finish();
      is_done_ = true;
    } else {
      return false;
    }
    output()->push({detector_->take_spans(), static_cast<double>(samples_) / kSpeechRate});
    return true;
  }

  bool done() const override { return is_done_; }

 private:
  std::shared_ptr<LoadedVad> vad_;
  VadOptions options_;
  std::shared_ptr<AudioFeed> audio_;
  std::optional<SpeechDetector> detector_;
  std::int64_t samples_ = 0;
  bool is_done_ = false;
};

}  // namespace

Task<DetectionUpdate> start_detection(Scheduler& scheduler, std::shared_ptr<LoadedVad> vad, const VadOptions& options,
                                      std::shared_ptr<AudioFeed> audio) {
  return {scheduler, std::make_unique<DetectionJob>(std::move(vad), options, std::move(audio))};
}

}  // namespace myna
