#include "voice/listener.h"

#include <algorithm>
#include <utility>

#include "asr/turn/smart_turn.h"
#include "asr/windows/window.h"
#include "voice/small_words.h"

namespace myna::voice {
namespace {

constexpr int kMostStretchesWaiting = 2;
constexpr int kOnset = TurnDetector::kOnsetFrames * Hearing::kFrame;
constexpr double kSilenceForModel = 0.19;  // Smart Turn was trained on turns that end in about this much.
constexpr float kLowCompleteness = 0.1F;   // It is not asked about a turn that would end even with this answer.

constexpr int kUnknownDelay = to_samples(0.6);
constexpr int kRinging = to_samples(0.1);         // The last sound of a reply may begin this late.
constexpr int kTimeToFindEcho = to_samples(0.3);  // The canceller finds an echo that has lasted this long.
constexpr int kWordTimeError = to_samples(0.5);
constexpr std::size_t kWordsOfAnEcho = 3;
constexpr int kLongestOpening = to_samples(4);
constexpr int kEarlyAnswer = to_samples(1);  // People answer a question before its last words.
constexpr double kInterjectionGap = 0.35;    // A shorter silence joins "yeah" to the "but" after it.

bool may_be_speech(const Glance& glance) {
  return glance.note == Note::unclear || !without_small_words(glance.words, glance.language, glance.ending).empty();
}

}  // namespace

TurnOptions turn_options(const ListeningOptions& options) {
  return options.turn_model != nullptr ? with_eagerness(options.turns, options.eagerness) : options.turns;
}

void Listener::configure(const ListeningOptions& options) {
  options.transcriber->open(options.transcription);
  hearing_.cancel_echo(options.cancels_echo);
  if (options.detects_turns != options_.detects_turns) drop_turn();
  if (options.transcriber != options_.transcriber ||
      options.transcription.languages != options_.transcription.languages)
    language_ = {};
  options_ = options;
  options_.turns = turn_options(options);
  detector_.configure(options_.turns);
  pause_.silence_needed.reset();
  // What is loud enough to open a turn must not be dropped as silence afterwards.
  if (auto& vad = options_.transcription.vad) vad->threshold = std::min(vad->threshold, options.turns.threshold);
}

void Listener::set_responding(bool is_responding) {
  is_responding_ = is_responding;
  has_spoken_ &= is_responding;
}

void Listener::play(std::string_view text, std::span<const float> samples, int rate) {
  has_spoken_ = is_responding_;
  hearing_.playback().add(hearing_.pushed(), text, samples, rate);
}

double Listener::seconds_to_play() const {
  return to_seconds(std::max<std::int64_t>(0, hearing_.playback().end() - hearing_.pushed()));
}

Listener::Heard Listener::hear() {
  if (turn_) turn_->collect();
  judge_pause();
  if (turn_is_over()) return Heard::turn_end;
  if (is_judging()) return interjection_->collect() ? judge_by_words() : Heard::nothing;
  if (!is_behind() || must_wait()) return Heard::nothing;

  // During a reply the frames are readied one at a time. With a model's step after each, they would fall behind.
  for (int frames = 0; frames < Hearing::kFramesAtOnce && is_behind() && !must_wait(); ++frames) {
    prepare_frames();
    if (const Heard heard = hear_frame(); heard != Heard::sound) return heard;
  }
  if (options_.live_words && turn_ && detector_.is_speaking() && !is_behind()) turn_->guess();
  return Heard::sound;
}

// Sound that no turn has claimed yet is heard again if it turns out to have held echo.
void Listener::prepare_frames() {
  const int repeated = hearing_.prepare(turn_ ? hearing_.time() : hearing_.time() - std::ssize(recent_));
  if (repeated == 0) return;
  recent_.resize(recent_.size() - repeated);
  forget_sound();
}

Listener::Heard Listener::hear_frame() {
  const Hearing::Frame frame = hearing_.take_frame();
  const TurnDetector::Change change = detector_.push(frame.speech);
  if (!turn_ && !options_.detects_turns) open_turn();

  // Dropping many at once keeps the copying down.
  const int kept = SmartTurn::kWindowSamples + to_samples(options_.turns.lead_in);
  if (std::ssize(recent_) > 2 * kept) recent_.erase(recent_.begin(), recent_.end() - kept);
  recent_.insert(recent_.end(), frame.samples.begin(), frame.samples.end());

  if (turn_) {
    follow_turn(change, frame.samples);
    return turn_is_over() ? Heard::turn_end : Heard::sound;
  }
  if (change == TurnDetector::Change::started) {
    const std::int64_t onset = hearing_.time() - kOnset;
    const bool is_quiet = onset >= reply_end() + kRinging;
    if (is_quiet && !is_responding_) return start_turn();
    began_unanswered_ = is_quiet && !has_spoken_;
    interjection_.emplace(onset).hear(frame.speech);  // For the frame before this one.
  }
  if (!interjection_) return Heard::sound;
  interjection_->hear(frame.speech);
  return options_.interrupt_on == InterruptOn::words ? judge_by_words() : judge_by_sound();
}

void Listener::follow_turn(TurnDetector::Change change, std::span<const float> frame) {
  if (change == TurnDetector::Change::started || change == TurnDetector::Change::resumed) {
    turn_->resume();
    pause_ = {};
  }
  turn_->push(frame);
  if (change == TurnDetector::Change::faltered && options_.turn_model != nullptr) turn_->falter();
  if (change == TurnDetector::Change::paused) turn_->pause();
  if (options_.turn_model != nullptr && pause_.sound.empty() &&
      (silence() >= kSilenceForModel || detector_.may_end())) {
    const std::span<const float> sound = last_samples(to_samples(turn_->seconds()));
    pause_.sound.assign(sound.begin(), sound.end());
  }
  judge_pause();
}

// Smart Turn takes as long as a reply's first words, so it is asked only if the turn's own words leave a doubt.
void Listener::judge_pause() {
  if (!in_turn() || pause_.silence_needed || options_.turn_model == nullptr) return;
  const std::optional<std::string> text = turn_->text();
  if (!text) return;
  if (!pause_.forecast) {
    // The forecast's weight is known only for English.
    const bool is_of_use = turn_->heard_language().code == "en" && sounds_finished(*text);
    pause_.forecast = is_of_use ? forecaster_(*text) : EndForecast();
  }
  pause_.forecast->collect();
  if (is_forecasting() || pause_.sound.empty()) return;

  PausedTurn turn{.completeness = kLowCompleteness,
                  .transcript = *text,
                  .tokens = turn_->last_probabilities(),
                  .forecast = pause_.forecast->probability()};
  const bool ends_anyway = silence_needed(options_.turns, turn) <= options_.turns.silence;
  if (!ends_anyway) turn.completeness = (*options_.turn_model)(pause_.sound);
  pause_.silence_needed = silence_needed(options_.turns, turn);
}

// ---- Sound during a reply ----

Listener::Heard Listener::judge_by_sound() {
  const bool may_be_echo = hearing_.expects_echo() && interjection_->onset() < reply_end() + kRinging;
  return may_be_echo && hearing_.time() < interjection_->onset() + kTimeToFindEcho ? Heard::sound : start_turn();
}

Listener::Heard Listener::judge_by_words() {
  const std::int64_t now = hearing_.time();
  const Ending ending = detector_.is_paused() ? Ending::whole : Ending::cut_off;
  const std::int64_t from = std::max(interjection_->onset(), now - kLongestOpening) - echo_delay();
  const std::vector<std::string> reply = hearing_.playback().words(from - kWordTimeError, now + kWordTimeError);
  // What is left of a loud echo can last, but yields no words. The next look then decides.
  const bool may_be_residue = hearing_.echo_delay() && !may_be_speech(interjection_->glance());
  const Intent intent = intent_of(interjection_->glance(), reply, interjection_->is_sustained() && !may_be_residue);
  if (intent == Intent::interruption) return start_turn();
  has_heard_itself_ |= intent == Intent::repetition && interjection_->glance().words.size() >= kWordsOfAnEcho;

  if (interjection_->is_due(ending, is_behind()))
    interjection_->look(*options_.transcriber, in_language(options_.transcription, language_), opening_sound(), ending);
  if (is_judging() || ending == Ending::cut_off) return Heard::sound;
  // Before a reply's first sound, "right" is no backchannel and an unclear word no echo, but the late end of the turn.
  const bool is_own_word = intent != Intent::repetition && is_credible(interjection_->glance());
  if (began_unanswered_ && is_own_word) return start_turn();
  if (answers_question(intent)) return now >= hearing_.playback().end() ? start_turn() : Heard::sound;
  // A word after a cough is heard better without it.
  if (silence() >= kInterjectionGap || interjection_->glance().note == Note::cough) forget_sound();
  return Heard::sound;
}

// "Yeah" answers the question that a reply ends with. So does an unclear word, or one of the reply's own, unless the
// room has an echo.
bool Listener::answers_question(Intent intent) const {
  const bool has_echo = has_heard_itself_ || hearing_.echo_delay() || hearing_.expects_echo();
  if (intent != Intent::backchannel && (has_echo || is_only_noise(interjection_->glance().words))) return false;
  const std::int64_t speech_end = hearing_.time() - to_samples(silence());
  return !is_responding_ && hearing_.playback().ends_with_question() && speech_end >= reply_end() - kEarlyAnswer;
}

std::int64_t Listener::echo_delay() const {
  return hearing_.echo_delay().value_or(hearing_.expects_echo() || has_heard_itself_ ? kUnknownDelay : 0);
}

// ---- Turns ----

Listener::Heard Listener::start_turn() {
  open_turn();
  if (detector_.is_paused()) turn_->pause();
  return Heard::turn_start;
}

void Listener::open_turn() {
  turn_.emplace(*options_.transcriber, options_.transcription, language_);
  turn_->push(opening_sound());
  interjection_.reset();
}

// What a turn that opened now would start with.
std::span<const float> Listener::opening_sound() const {
  const std::int64_t speech = interjection_ ? hearing_.time() - interjection_->onset() : kOnset;
  return last_samples(std::min<std::int64_t>(speech, kLongestOpening) + to_samples(options_.turns.lead_in));
}

std::span<const float> Listener::last_samples(std::int64_t count) const {
  return std::span(recent_).last(std::min<std::size_t>(count, recent_.size()));
}

// Waiting for the words that decide a turn makes the turns the same however fast the sound arrives.
bool Listener::must_wait() const {
  if (!turn_) return is_judging();
  return turn_->closed_stretches_waiting() >= kMostStretchesWaiting ||
         (in_turn() && detector_.may_end() && (!turn_->text() || is_forecasting()));
}

bool Listener::turn_is_over() const {
  if (!in_turn() || !detector_.may_end()) return false;
  return detector_.must_end() || (pause_.silence_needed && silence() >= *pause_.silence_needed);
}

TurnTranscript Listener::take_turn() {
  if (!turn_) open_turn();
  // A client that cuts a turn off may know of speech that the VAD does not.
  if (!detector_.is_paused()) turn_->resume();
  turn_->push(hearing_.part_of_a_frame());
  turn_->pause();
  TurnTranscript turn = std::move(*turn_);
  drop_turn();
  return turn;
}

void Listener::drop_turn() {
  turn_.reset();
  pause_ = {};
  recent_.clear();
  forget_sound();
  last_turn_end_ = hearing_.time() + std::ssize(hearing_.part_of_a_frame());
}

void Listener::forget_sound() {
  interjection_.reset();
  detector_.end_turn();
}

TurnTranscript Listener::transcribe(std::span<const float> samples) const {
  TurnTranscript turn(*options_.transcriber, options_.transcription, language_);
  turn.push(samples);
  turn.pause();
  return turn;
}

double Listener::time() const { return to_seconds(hearing_.time()); }

double Listener::turn_start() const { return time() - turn_->seconds(); }

double Listener::seconds_since_turn() const { return to_seconds(hearing_.pushed() - last_turn_end_); }

}  // namespace myna::voice
