#include "asr/speakers/diarization.h"

#include <algorithm>
#include <limits>
#include <optional>
#include <ranges>
#include <utility>

#include "asr/speakers/voice_survey.h"
#include "asr/windows/window.h"
#include "core/error.h"
#include "formats/excerpt.h"

namespace myna {
namespace {

using speakers::kSameVoiceElsewhere;
using speakers::VoicePrint;
using speakers::VoiceSurvey;

// The voices that have names. They are heard before the recording is.
class KnownVoices {
 public:
  KnownVoices(const Diarizer& diarizer, std::vector<KnownSpeaker> known)
      : diarizer_(&diarizer), waiting_(std::move(known)) {}

  bool step() {
    if (waiting_.empty()) return false;
    if (!survey_) {
      survey_.emplace(*diarizer_).push(waiting_.back().samples);
      survey_->settle(std::numeric_limits<double>::infinity());
    }
    if (survey_->step()) return true;
    add(waiting_.back().name, survey_->clusters().speakers({}));
    waiting_.pop_back();
    survey_.reset();
    return true;
  }

  std::span<const std::string> names() const { return names_; }
  std::span<const VoicePrint> prints() const { return prints_; }

  // One for each voice. It is empty for a stranger.
  std::vector<std::string> names_of(std::span<const VoicePrint> voices) const {
    std::vector<std::string> names;
    for (const std::optional<int> match : match_voices(voices, prints_, kSameVoiceElsewhere))
      names.push_back(match ? names_[*match] : "");
    return names;
  }

 private:
  void add(const std::string& name, const std::vector<VoicePrint>& heard) {
    require(!heard.empty(), "expected a second or more of speech in the sample of {}", excerpt(name));
    const std::size_t index = std::ranges::find(names_, name) - names_.begin();
    if (index == names_.size()) {
      names_.push_back(name);
      prints_.emplace_back();
    }
    prints_[index].add(heard.front());
  }

  const Diarizer* diarizer_;
  std::vector<KnownSpeaker> waiting_;
  std::optional<VoiceSurvey> survey_;  // Of the last one that waits.
  std::vector<std::string> names_;
  std::vector<VoicePrint> prints_;
};

// For a stream that may have no further speaker. One is free, since there are no more voices than numbers.
int nearest_free_number(const VoicePrint& voice, std::span<const VoicePrint> numbered,
                        std::span<const std::optional<int>> taken) {
  const auto worth = [&](int number) {
    return std::pair(std::ranges::count(taken, std::optional(number)) == 0, similarity(voice, numbered[number]));
  };
  return std::ranges::max(std::views::iota(0, static_cast<int>(numbered.size())), {}, worth);
}

}  // namespace

struct Diarization::State {
  SpeakerCount count;
  double start_time;
  KnownVoices known;
  VoiceSurvey survey;
  std::vector<VoicePrint> numbered;  // The speakers that have had a turn, as they were last heard.
};

Diarization::Diarization(const Diarizer& diarizer, DiarizeOptions options)
    : state_(
          new State{options.count, options.start_time, {diarizer, std::move(options.known)}, VoiceSurvey(diarizer)}) {}

Diarization::~Diarization() = default;

void Diarization::push(std::span<const float> samples) { state_->survey.push(samples); }

void Diarization::settle(double until) { state_->survey.settle(until - state_->start_time); }

bool Diarization::learn_voices() { return state_->known.step(); }

bool Diarization::step() { return state_->survey.step(); }

std::vector<std::string> Diarization::warnings(std::span<const SpeakerTurn> turns) const {
  std::vector<std::string> lines;
  for (const std::string& name : state_->known.names()) {
    if (std::ranges::count(turns, name, &SpeakerTurn::speaker_name) == 0)
      lines.push_back(fmt::format("no speaker sounds like the sample of {}", excerpt(name)));
  }
  return lines;
}

std::vector<SpeakerTurn> Diarization::take_turns() {
  auto& [count, start_time, known, survey, numbered] = *state_;
  const std::vector<VoicePrint> voices = survey.clusters().speakers(count, known.prints());
  const std::vector<std::string> names = known.names_of(voices);
  std::vector<std::optional<int>> numbers = match_voices(voices, numbered, kSameVoiceElsewhere);

  const auto time_of = [start = start_time](int frame) { return start + to_seconds(speakers::first_sample(frame)); };
  std::vector<SpeakerTurn> turns;
  for (const speakers::FrameTurn& turn : survey.take_turns(voices)) {
    turns.push_back({time_of(turn.begin), time_of(turn.end)});
    if (voices.empty()) continue;  // The speech is too short to tell anything of its voice.
    std::optional<int>& number = numbers[turn.voice];
    if (!number && std::ssize(numbered) == count.most)
      number = nearest_free_number(voices[turn.voice], numbered, numbers);
    if (!number) {
      number = static_cast<int>(numbered.size());
      numbered.emplace_back();
    }
    numbered[*number] = voices[turn.voice];
    turns.back().speaker = *number;
    turns.back().speaker_name = names[turn.voice];
  }
  return turns;
}

}  // namespace myna
