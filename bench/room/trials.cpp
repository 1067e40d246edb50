#include "room/trials.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <limits>
#include <ranges>

#include "asr/windows/window.h"
#include "core/error.h"
#include "room/call.h"
#include "text/spoken_words.h"
#include "text/word_errors.h"
#include "voice/conversation.h"
#include "voice/small_words.h"

namespace myna::room {
namespace {

constexpr auto kEchoLosses = std::to_array<double>({6, 10, 6, 20, 6, 30, 15, 40, 10});  // Decibels.
constexpr double kNearPause =
    0.4;  // Seconds between the start of a hesitation and the end of speech that a listener finds.
constexpr double kNever = std::numeric_limits<double>::infinity();
constexpr const char* kOtherVoice = "en_US-john-medium";

double quantile(std::vector<double> values, double share) {
  std::ranges::sort(values);
  return values[std::min(values.size() - 1, static_cast<std::size_t>(share * static_cast<double>(values.size())))];
}

std::string spread_of(const std::vector<double>& delays) {
  return fmt::format("median {:.0f} ms, 9 in 10 within {:.0f} ms", 1000 * quantile(delays, 0.5),
                     1000 * quantile(delays, 0.89));
}

int count_within(double limit, const std::vector<double>& delays) {
  return static_cast<int>(std::ranges::count_if(delays, [&](double delay) { return delay <= limit; }));
}

double speech_seconds(const Clip& clip) { return to_seconds(clip.end - clip.onset); }

class Trials {
 public:
  explicit Trials(const Settings& settings)
      : settings_(settings),
        recognizer_(load_as<LoadedRecognizer>({.role = ModelRole::transcription, .name = settings.asr}, {})),
        language_(load_as<LoadedLanguageModel>({.name = settings.llm, .parallel = 1}, {})),
        voice_(load_as<LoadedSpeechModel>({.role = ModelRole::speech, .name = settings.tts}, {})),
        material_(settings.sources, *recognizer_, *voice_,
                  *load_as<LoadedSpeechModel>({.role = ModelRole::speech, .name = kOtherVoice}, {})) {}

  void echo();
  void sentences() { interruptions("A sentence over the echo", material_.sentences, true); }
  void headphones() { interruptions("The same on headphones", material_.sentences, false); }
  void commands() { interruptions("\"Stop\" or the like over the echo", material_.commands, true); }
  void backchannels() { distractions("Backchannels", material_.backchannels); }
  void coughs() {
    distractions(settings_.sources.coughs.empty() ? "Sneezes" : "Coughs, laughs and sneezes", material_.coughs);
  }
  void hesitations();
  void delays();

 private:
  bool starts_a_turn_unasked(int trial, std::optional<double> echo_loss);
  void interruptions(std::string_view name, const std::vector<Clip>& clips, bool has_echo);
  void distractions(std::string_view name, const std::vector<Clip>& clips);
  double reply_until_user_speaks(int trial, ListeningCall& call, Random& random) const;

  auto numbers() const { return std::views::iota(settings_.first, settings_.first + settings_.trials); }
  Random random_for(int trial) const { return Random(2 * trial + (settings_.sources.is_for_tuning ? 1 : 0)); }
  static double loss_for(int trial) { return kEchoLosses[trial % kEchoLosses.size()]; }
  const Clip& any_reply(Random& random) const { return material_.replies[random() % material_.replies.size()]; }

  voice::ListeningOptions listening() const {
    voice::ListeningOptions options{
        .transcriber = &*recognizer_->transcribers.live,
        .transcription = {.languages =
                              settings_.detects_language ? std::vector<std::string>() : std::vector<std::string>{"en"}},
        .cancels_echo = !settings_.is_plain};
    if (settings_.is_plain) options.interrupt_on = voice::InterruptOn::sound;
    if (!settings_.is_plain) options.turn_model = &recognizer_->turn_model();
    return options;
  }

  voice::ConversationOptions options() const {
    const voice::PromptOptions prompt{
        .generator = &*language_->generators.live,
        .chat = &language_->chat(),
        .tokenizer = &language_->model.tokenizer,
        .request = {.generation = {.sampling = language_->model.sampling, .max_tokens = 100}}};
    return {.listening = listening(),
            .response = {.prompt = prompt, .speaking = {.synthesizer = &*voice_->synthesizers.live}}};
  }

  void note(int trial, std::string_view line) const {
    if (settings_.is_verbose) fmt::print("{}: {}\n", trial, line);
  }

  void print_row(std::string_view name, int count, std::string_view more = "") const {
    fmt::print("| {} | {} of {} | {} |\n", name, count, settings_.trials, more);
    std::fflush(stdout);
  }

  Settings settings_;
  std::shared_ptr<LoadedRecognizer> recognizer_;
  std::shared_ptr<LoadedLanguageModel> language_;
  std::shared_ptr<LoadedSpeechModel> voice_;
  Material material_;
};

// A turn counts if it stops the reply, or if it has words and so would be answered.
bool Trials::starts_a_turn_unasked(int trial, std::optional<double> echo_loss) {
  Random random = random_for(trial);
  Scene scene(material_, echo_loss, random);
  ListeningCall call(scene, *recognizer_, options());
  for (int reply = 0; reply < 3; ++reply) {
    call.clock().run(call.clock().now() + 0.5);
    const double end = call.reply(any_reply(random));
    call.clock().run(end + 1);
    call.clock().run(kNever, [&] { return call.turns().empty() || call.turns().back().end; });
    const auto does_harm = [&](const ListeningCall::Turn& turn) {
      return turn.start < end || !voice::is_only_noise(spoken_words(turn.text));
    };
    if (std::ranges::any_of(call.turns(), does_harm)) return true;
  }
  return false;
}

// Some noises, such as a crying child, start a turn by themselves. The same call on headphones tells those apart.
void Trials::echo() {
  int by_echo = 0, by_noise = 0;
  for (const int trial : numbers()) {
    if (!starts_a_turn_unasked(trial, loss_for(trial))) continue;
    const bool is_noise = starts_a_turn_unasked(trial, std::nullopt);
    ++(is_noise ? by_noise : by_echo);
    note(trial, fmt::format("-{} dB: a turn from the {}", loss_for(trial), is_noise ? "noise" : "echo"));
  }
  print_row("Calls of three replies in which the echo stops one or is answered", by_echo,
            fmt::format("in {} more the noise does, also on headphones", by_noise));
}

// In every other trial it is the call's first reply, when nothing is known of the room. Returns the user's onset.
double Trials::reply_until_user_speaks(int trial, ListeningCall& call, Random& random) const {
  call.clock().run(0.5);
  if (trial % 2 == 1) call.clock().run(call.reply(any_reply(random)) + 1.5);
  call.reply(any_reply(random));
  return call.clock().now() + uniform(random, 0.7, 3);
}

void Trials::interruptions(std::string_view name, const std::vector<Clip>& clips, bool has_echo) {
  std::vector<double> delays;
  WordErrors errors;
  for (const int trial : numbers()) {
    Random random = random_for(trial);
    Scene scene(material_, has_echo ? std::optional(loss_for(trial)) : std::nullopt, random);
    ListeningCall call(scene, *recognizer_, options());
    const Clip& clip = clips[trial % clips.size()];
    const double onset = reply_until_user_speaks(trial, call, random);
    scene.say(clip, onset);
    call.clock().run(onset + speech_seconds(clip) + 0.7);
    call.clock().run(kNever, [&] { return call.turns().empty() || call.turns().back().end; });

    std::string heard;
    for (const ListeningCall::Turn& turn : call.turns()) heard += turn.text + ' ';
    errors += count_word_errors(clip.text, heard);
    delays.push_back(call.turns().empty() || call.turns()[0].start < onset ? kNever : call.turns()[0].start - onset);
    note(trial, fmt::format("-{} dB at {:.2f}: {:.0f} ms, '{}' for '{}'", loss_for(trial), onset, 1000 * delays.back(),
                            heard, clip.text));
  }
  print_row(fmt::format("{} stops the reply within 500 ms", name), count_within(0.5, delays),
            fmt::format("{}; {} missed; {:.1f}% word errors", spread_of(delays), std::ranges::count(delays, kNever),
                        100 * errors.rate()));
}

// A third of these trials are on headphones.
void Trials::distractions(std::string_view name, const std::vector<Clip>& clips) {
  require(!clips.empty(), "found no recordings of: {}", name);
  int failures = 0;
  for (const int trial : numbers()) {
    Random random = random_for(trial);
    Scene scene(material_, trial % 3 == 2 ? std::nullopt : std::optional(loss_for(trial / 3)), random);
    ListeningCall call(scene, *recognizer_, options());
    const Clip& clip = clips[trial % clips.size()];
    const double onset = reply_until_user_speaks(trial, call, random);
    scene.say(clip, onset);
    call.clock().run(onset + speech_seconds(clip) + 1, [&] { return !call.turns().empty(); });
    failures += call.turns().empty() ? 0 : 1;
    note(trial, fmt::format("'{}' at {:.2f}: {} turns", clip.text, onset, call.turns().size()));
  }
  print_row(fmt::format("{} stop the reply", name), failures, fmt::format("{} recordings", clips.size()));
}

// The readers also pause by themselves, mostly where a clause or a sentence has ended. Those splits are counted apart.
void Trials::hesitations() {
  int at_hesitation = 0, anywhere = 0;
  for (std::size_t next = settings_.first; const int trial : numbers()) {
    Random random = random_for(trial);
    Scene scene(material_, std::nullopt, random);
    std::optional<Clip> clip;
    while (!clip) {
      clip = with_hesitation(material_.sentences[next++ % material_.sentences.size()], uniform(random, 0.6, 1),
                             *recognizer_->transcribers.live, random);
    }
    ListeningCall call(scene, *recognizer_, options());
    scene.say(*clip, 0.5);
    call.clock().run(0.5 + speech_seconds(*clip));

    const double pause = 0.5 + to_seconds(clip->pause - clip->onset);
    bool is_split = false, is_split_there = false;
    for (const ListeningCall::Turn& turn : call.turns()) {
      if (turn.text.empty()) continue;
      const bool is_there = std::abs(turn.speech_end - pause) < kNearPause;
      is_split = true;
      is_split_there |= is_there;
      note(trial,
           fmt::format("'{}' is split at {}: {}", clip->text, is_there ? "the hesitation" : "a pause", turn.text));
    }
    at_hesitation += is_split_there ? 1 : 0;
    anywhere += is_split ? 1 : 0;
  }
  print_row("A pause of 0.6 to 1 s within a sentence splits the turn", at_hesitation);
  print_row("That or one of the reader's own pauses does", anywhere);
}

// The whole conversation runs here, with its language model and its voice. Another sentence then interrupts the reply,
// which is mostly still being made.
void Trials::delays() {
  struct Player : voice::Observer {
    void output_grew(const voice::Response&, const std::string&, std::span<const float> samples) override {
      if (!samples.empty() && !first_audio && clock->now() > speech_end) first_audio = clock->now();
    }
    void speech_started(const std::string&, double) override {
      if (first_audio && !stop) stop = clock->now();
    }
    AudioClock* clock = nullptr;
    double speech_end = 0;
    std::optional<double> first_audio, stop;
  };

  std::vector<double> delays, stops;
  for (const int trial : numbers()) {
    Random random = random_for(trial);
    Scene scene(material_, std::nullopt, random);
    const Clip& clip = material_.sentences[trial % material_.sentences.size()];
    scene.say(clip, 0.5);
    voice::ConversationOptions own = options();
    own.response.prompt.request.generation.owner = trial;  // A sentence that comes again must not be cached.
    Player player;
    voice::Conversation conversation(recognizer_->vad, own, player);
    AudioClock clock(scene, {[&](auto samples) { conversation.push(samples); }, [&] { return conversation.step(); }});
    player.clock = &clock;
    player.speech_end = 0.5 + speech_seconds(clip);
    clock.run(player.speech_end + 6, [&] { return player.first_audio.has_value(); });
    delays.push_back(player.first_audio.value_or(kNever) - player.speech_end);
    note(trial, fmt::format("'{}' ends at {:.2f}: {:.0f} ms", clip.text, player.speech_end, 1000 * delays.back()));

    const double onset = clock.now() + 0.5;
    scene.say(material_.sentences[(trial + 1) % material_.sentences.size()], onset);
    clock.run(onset + 2, [&] { return player.stop.has_value(); });
    stops.push_back(player.stop >= onset ? *player.stop - onset : kNever);
  }
  print_row("The reply to a finished sentence starts within a second", count_within(1, delays), spread_of(delays));
  print_row("A sentence stops that reply within 500 ms", count_within(0.5, stops), spread_of(stops));
}

constexpr auto kKinds = std::to_array<std::pair<std::string_view, void (Trials::*)()>>({
    {"echo", &Trials::echo},
    {"sentences", &Trials::sentences},
    {"headphones", &Trials::headphones},
    {"commands", &Trials::commands},
    {"backchannels", &Trials::backchannels},
    {"coughs", &Trials::coughs},
    {"hesitations", &Trials::hesitations},
    {"delays", &Trials::delays},
});

}  // namespace

std::vector<std::string> trial_kinds() {
  const auto names = std::views::keys(kKinds);
  return {names.begin(), names.end()};
}

void run_trials(const Settings& settings) {
  Trials trials(settings);
  fmt::print("| Trial | Count | |\n|---|---:|---|\n");
  for (const auto& [name, run] : kKinds) {
    if (settings.only.empty() || std::ranges::count(settings.only, name) > 0) (trials.*run)();
  }
}

}  // namespace myna::room
