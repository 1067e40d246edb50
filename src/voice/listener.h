#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "voice/call_language.h"
#include "voice/end_forecast.h"
#include "voice/hearing.h"
#include "voice/interjection.h"
#include "voice/turn_detector.h"
#include "voice/turn_end.h"
#include "voice/turn_transcript.h"

namespace myna {
class SmartTurn;
}

namespace myna::voice {

// What starts a turn during a reply: words that mean to interrupt, or any sound of a voice.
enum class InterruptOn : std::uint8_t { words, sound };

struct ListeningOptions {
  Transcriber* transcriber = nullptr;
  TranscribeOptions transcription;
  bool live_words = false;  // Also guess at speech that is still going on.
  TurnOptions turns;
  const SmartTurn* turn_model = nullptr;  // With it, a turn ends with its sentence, and `eagerness` sets the silences.
  Eagerness eagerness = Eagerness::medium;
  bool detects_turns = true;  // Otherwise all sound belongs to one turn, until it is taken.
  bool cancels_echo = true;
  InterruptOn interrupt_on = InterruptOn::words;
};

inline constexpr auto kInterruptOnNames = std::to_array<std::string_view>({"words", "sound"});

inline constexpr std::tuple kListeningFields{
    field("eagerness", &ListeningOptions::eagerness, rule::Choice<Eagerness>{kEagernessNames},
          "How soon a pause is taken for the end of your turn"),
    field("echo_cancellation", &ListeningOptions::cancels_echo, rule::Switch(),
          "Take the replies' echo out of the microphone's sound"),
    field("interrupt_on", &ListeningOptions::interrupt_on, rule::Choice<InterruptOn>{kInterruptOnNames},
          "What stops a reply: words that mean to, or any sound of a voice, which is quicker")};

// The silences that end a turn under these options.
TurnOptions turn_options(const ListeningOptions& options);

// Divides the user's sound into turns, and has each transcribed. Times are seconds since the first sample.
class Listener {
 public:
  enum class Heard : std::uint8_t { nothing, sound, turn_start, turn_end };

  using Forecaster = std::function<EndForecast(std::string_view transcript)>;

  Listener(const SileroVad& vad, Forecaster forecaster) : forecaster_(std::move(forecaster)), hearing_(vad) {}

  void configure(const ListeningOptions& options);  // Before all else. Throws if they do not suit the model.

  void push(std::span<const float> samples) { hearing_.push(samples); }  // Mono, at kSpeechRate.
  bool is_behind() const { return hearing_.is_behind(); }                // A whole frame has yet to be heard.

  // A reply lasts while it is being made, and then until the user's side has played it or been told to stop.
  void set_responding(bool is_responding);
  void play(std::string_view text, std::span<const float> samples, int rate);
  void stop_playing() { hearing_.playback().stop(hearing_.pushed()); }
  void forget_playing() { hearing_.playback() = {}; }  // The reply has ended, unheard by the microphone.
  double seconds_to_play() const;

  // Goes on through the sound, for a second at most. After `turn_end`, take the turn.
  Heard hear();
  bool is_judging() const { return interjection_ && interjection_->is_looking(); }     // It waits for the transcriber.
  bool is_forecasting() const { return pause_.forecast && !pause_.forecast->done(); }  // And for the language model.

  TurnTranscript* turn() { return turn_ ? &*turn_ : nullptr; }
  TurnTranscript take_turn();
  void drop_turn();
  TurnTranscript transcribe(std::span<const float> samples) const;  // A whole turn that was recorded elsewhere.
  void note_language(const TurnTranscript& turn) { language_.note(turn.heard_language()); }  // Once it has its text.

  bool in_turn() const { return options_.detects_turns && turn_.has_value(); }
  double silence() const { return detector_.silence(); }
  double time() const;
  double turn_start() const;
  double seconds_since_turn() const;  // Of what was pushed, since a turn was last taken or dropped.

 private:
  // What is known of the turn's present pause.
  struct Pause {
    std::vector<float> sound;  // The turn's last, for Smart Turn. Empty until there is enough silence.
    std::optional<EndForecast> forecast;
    std::optional<double> silence_needed;
  };

  void prepare_frames();
  Heard hear_frame();
  void follow_turn(TurnDetector::Change change, std::span<const float> frame);
  void judge_pause();
  Heard start_turn();
  void open_turn();
  void forget_sound();
  std::span<const float> opening_sound() const;
  std::span<const float> last_samples(std::int64_t count) const;
  bool must_wait() const;
  bool turn_is_over() const;

  Heard judge_by_sound();
  Heard judge_by_words();
  bool answers_question(Intent intent) const;
  std::int64_t echo_delay() const;
  std::int64_t reply_end() const { return hearing_.playback().end() + echo_delay(); }  // At the microphone.

  ListeningOptions options_;
  Forecaster forecaster_;
  Hearing hearing_;
  TurnDetector detector_;
  CallLanguage language_;

  std::vector<float> recent_;  // The last seconds since a turn ended.
  std::optional<Interjection> interjection_;
  std::optional<TurnTranscript> turn_;
  Pause pause_;
  std::int64_t last_turn_end_ = 0;

  bool is_responding_ = false;
  bool has_spoken_ = false;        // The reply that is being made has given some sound.
  bool began_unanswered_ = false;  // It had not at the interjection's onset, and nothing else was playing.
  bool has_heard_itself_ = false;  // Several of a reply's words have come back.
};

}  // namespace myna::voice
