#include "runtime/jobs/diarization.h"

#include <cstdint>
#include <utility>

#include "asr/windows/window.h"
#include "runtime/jobs/speaker_labeller.h"

namespace myna {
namespace {

class DiarizationJob final : public Producer<DiarizationUpdate> {
 public:
  DiarizationJob(std::shared_ptr<LoadedDiarizer> diarizer, DiarizeOptions options, std::shared_ptr<AudioFeed> audio)
      : labeller_(std::move(diarizer), std::move(options)), audio_(std::move(audio)) {}

  bool step() override {
    if (labeller_.step()) return true;
    if (auto labelled = labeller_.take()) {
      warn(labeller_.warnings(*labelled));
      yield({std::move(labelled->turns), to_seconds(samples_)});
      is_done_ = true;
    } else if (const auto stretch = audio_->take()) {
      yield({.progress = to_seconds(samples_)});
      labeller_.push(average_of(*stretch));
      samples_ += std::ssize(stretch->front());
    } else if (audio_->ended()) {
      labeller_.settle(rule::kInfinity);
    } else {
      return false;
    }
    return true;
  }

  bool done() const override { return is_done_; }

 private:
  SpeakerLabeller labeller_;
  std::shared_ptr<AudioFeed> audio_;
  std::int64_t samples_ = 0;
  bool is_done_ = false;
};

}  // namespace

AudioTask<DiarizationUpdate> start_diarization(Scheduler& scheduler, std::shared_ptr<LoadedDiarizer> diarizer,
                                               AudioInput audio, const SpeakerRequest& request) {
  return {scheduler, std::move(audio), [&](const AudioInput& input, const std::shared_ptr<AudioFeed>& feed) {
            return std::make_unique<DiarizationJob>(std::move(diarizer), request.diarize_options(input.offset()), feed);
          }};
}

}  // namespace myna
