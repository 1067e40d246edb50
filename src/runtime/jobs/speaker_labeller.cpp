#include "runtime/jobs/speaker_labeller.h"

#include <utility>

#include "asr/speakers/word_speakers.h"
#include "runtime/jobs/refusal.h"
#include "runtime/loaded_models.h"

namespace myna {

SpeakerLabeller::SpeakerLabeller(std::shared_ptr<LoadedDiarizer> diarizer, DiarizeOptions options)
    : diarizer_(std::move(diarizer)), diarization_(*diarizer_->model, std::move(options)) {}

void SpeakerLabeller::hold(std::vector<Segment> segments) { std::ranges::move(segments, std::back_inserter(held_)); }

void SpeakerLabeller::settle(double until) {
  diarization_.settle(until);
  is_settling_ = true;
  is_idle_ = false;
}

bool SpeakerLabeller::step() {
  bool has_learnt = false;
  open_or_refuse([&] { has_learnt = diarization_.learn_voices(); });
  is_idle_ = !has_learnt && !diarization_.step();
  return !is_idle_;
}

std::optional<SpeakerLabeller::Labelled> SpeakerLabeller::take() {
  if (!is_idle_ || !std::exchange(is_settling_, false)) return std::nullopt;
  std::vector<SpeakerTurn> turns = diarization_.take_turns();
  if (!turns.empty()) last_turn_ = {turns.back()};
  return Labelled{with_speakers(std::exchange(held_, {}), turns.empty() ? last_turn_ : turns), std::move(turns)};
}

}  // namespace myna
