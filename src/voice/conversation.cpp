#include "voice/conversation.h"

#include <algorithm>
#include <utility>

#include "core/error.h"
#include "text/spoken_words.h"
#include "voice/small_words.h"

namespace myna::voice {
namespace {

constexpr std::size_t kMostTurnsWaiting = 4;
constexpr double kRounding = 0.001;      // Players count whole milliseconds.
constexpr double kLongestUploadLag = 1;  // Seconds by which a microphone's sound may be late.

// A cough is often transcribed as "Pfft", which must get no answer.
std::string unless_noise(const std::string& text) { return is_only_noise(spoken_words(text)) ? "" : text; }

}  // namespace

Conversation::Conversation(const SileroVad& vad, const ConversationOptions& options, Observer& observer)
    : observer_(observer),
      listener_(vad, [this](std::string_view text) { return EndForecast(options_.response.prompt, history_, text); }) {
  configure(options);
}

void Conversation::configure(const ConversationOptions& options) {
  enlist(options.response);
  listener_.configure(options.listening);
  pipelines_.add(options.listening.transcriber);
  options_ = options;
  draft_.reset();
  drafted_for_.reset();
  is_prefix_cached_ = false;
  if (!can_answer()) owed_.reset();
}

void Conversation::enlist(const ResponseOptions& options) {
  Synthesizer* synthesizer = options.speaking.synthesizer;
  if (synthesizer != nullptr) synthesizer->open({.voice = options.speaking.voice});  // Throws if the voice is unfit.
  pipelines_.add(synthesizer);
  pipelines_.add(options.prompt.generator);
}

bool Conversation::step() {
  bool worked = listen();
  time_out_silence();
  worked |= collect_transcripts();
  if (owed_ && !listener_.in_turn() && !is_answering()) {
    // A cough has no words, and needs no answer of its own.
    if (history_.awaits_answer()) start_response(options_.response, *owed_, std::move(draft_));
    owed_.reset();
  }
  worked |= step_responses();
  for (const std::string& id : history_.drop_excess()) observer_.item_dropped(id);
  if (can_answer()) {
    draft_reply();
    cache_prefix();
  }
  // Whether the reply must stop is more urgent than the rest of it.
  if (listener_.is_judging() && options_.listening.transcriber->step()) return true;
  return pipelines_.step() || worked;
}

void Conversation::push(std::span<const float> samples) {
  // A client that sends no sound while it plays a reply stops the listener's clock, but the reply ends all the same.
  if (Response::Clock::now() > played_by_ && listener_.seconds_to_play() > kLongestUploadLag)
    listener_.forget_playing();
  listener_.push(samples);
}

void Conversation::play(const Response& response, const SpeechOutput& sent) {
  if (sent.samples.empty() && sent.text.empty()) return;
  const SpeakingOptions& speaking = response.options().speaking;
  if (speaking.synthesizer == nullptr || !options_.is_played) return;
  listener_.play(sent.text, sent.samples, speaking.sample_rate);
  played_by_ = std::max(played_by_, Response::Clock::now()) +
               std::chrono::microseconds(1'000'000 * std::ssize(sent.samples) / speaking.sample_rate);
  if (!response.output().empty()) playing_id_ = response.output().front()->id;
}

void Conversation::stop_playing() {
  listener_.stop_playing();
  played_by_ = {};
}

bool Conversation::is_caught_up() const { return !listener_.is_behind() && committed_.size() < kMostTurnsWaiting; }

bool Conversation::listen() {
  if (committed_.size() >= kMostTurnsWaiting) return false;
  listener_.set_responding(is_responding());
  const Listener::Heard heard = listener_.hear();
  if (heard == Listener::Heard::turn_start) {
    silent_from_.reset();
    observer_.speech_started(turn_id_, listener_.turn_start());
    if (options_.interrupts) stop_playing();
    if (options_.interrupts) stop_response("", Response::Status::interrupted);
  }
  if (heard == Listener::Heard::turn_end) end_turn();
  if (TurnTranscript* turn = listener_.turn(); turn != nullptr && options_.listening.live_words) {
    if (const std::string words = turn->take_new_words(); !words.empty()) observer_.words_heard(turn_id_, words);
  }
  return heard != Listener::Heard::nothing;
}

void Conversation::end_turn() {
  if (can_answer() && options_.answers_turns) owed_ = Response::Cue{.silence = listener_.silence()};
  observer_.speech_stopped(turn_id_, listener_.time());
  commit();
}

void Conversation::time_out_silence() {
  if (!options_.idle_timeout || !silent_from_ || listener_.in_turn() || is_answering() || !can_answer()) return;
  if (listener_.time() < *silent_from_ + *options_.idle_timeout) return;
  observer_.silence_timed_out(turn_id_, *std::exchange(silent_from_, std::nullopt), listener_.time());
  commit();
  if (options_.answers_turns) start_response(options_.response, {}, nullptr);
}

void Conversation::commit() {
  const auto item = std::make_shared<Item>(
      Item{.id = std::exchange(turn_id_, random_id("item_")), .is_spoken = true, .awaits_transcript = true});
  TurnTranscript transcript = listener_.take_turn();
  item->seconds = transcript.seconds();
  history_.insert(item);
  committed_.push_back({item, std::move(transcript)});
  observer_.turn_committed(*item);
}

void Conversation::clear() {
  listener_.drop_turn();
  turn_id_ = random_id("item_");
}

// True if a turn has got its text.
bool Conversation::collect_transcripts() {
  const std::size_t waiting = committed_.size();
  for (; !committed_.empty(); committed_.pop_front()) {
    auto& [item, transcript] = committed_.front();
    transcript.collect();
    const std::optional<std::string> text = transcript.text();
    if (!text) break;
    if (const std::string words = transcript.take_new_words(); !words.empty()) observer_.words_heard(item->id, words);
    listener_.note_language(transcript);
    item->text = can_answer() ? unless_noise(*text) : *text;
    item->awaits_transcript = false;
    is_prefix_cached_ = false;
    for (const std::string& line : transcript.take_warnings()) observer_.warned(line);
    observer_.turn_transcribed(*item);
  }
  return committed_.size() < waiting;
}

void Conversation::add(Item item, const std::optional<std::string>& after) {
  require(item.id != turn_id_, "the id '{}' is that of the user's open turn", item.id);
  history_.insert(std::make_shared<Item>(std::move(item)), after);
  is_prefix_cached_ = false;
}

void Conversation::add_recording(Item item, std::span<const float> samples, const std::optional<std::string>& after) {
  const std::string id = item.id;
  TurnTranscript transcript = listener_.transcribe(samples);
  item.is_spoken = item.awaits_transcript = true;
  item.seconds = transcript.seconds();
  add(std::move(item), after);
  committed_.push_back({history_.find(id), std::move(transcript)});
}

void Conversation::remove(const std::string& id) {
  stop_writing_to(history_.at(id));
  history_.erase(id);
  is_prefix_cached_ = false;
}

void Conversation::truncate(const std::string& id, double heard_seconds) {
  Item& item = history_.at(id);
  require(item.kind == Item::Kind::assistant && item.is_spoken, "the item '{}' is not the assistant's speech", id);
  require(heard_seconds <= item.seconds + kRounding, "the item has {:.0f} ms of audio, fewer than {:.0f}",
          1000 * item.seconds, 1000 * heard_seconds);
  stop_writing_to(item);
  if (id == playing_id_) stop_playing();
  item.keep_heard(heard_seconds + kRounding >= item.seconds ? item.seconds : heard_seconds);
  is_prefix_cached_ = false;
}

void Conversation::stop_writing_to(const Item& item) {
  if (item.status == Item::Status::in_progress) cancel();
}

void Conversation::respond(ResponseOptions options) {
  require(options.prompt.generator != nullptr, "this conversation only transcribes");
  if (options.is_aside) {
    const std::size_t alike = std::ranges::count_if(responses_, [&](const Response& other) {
      return other.options().is_aside && other.options().script.has_value() == options.script.has_value();
    });
    require(alike < (options.script ? kMostScripts : kMostAsides),
            "{} responses are already running beside the conversation", alike);
  } else {
    require(!is_responding(), "the conversation already has an active response");
  }
  enlist(options);
  if (!options.is_aside) owed_.reset();
  start_response(std::move(options), {}, nullptr);
  step_responses();  // It answers the history as it is now.
}

void Conversation::start_response(ResponseOptions options, Response::Cue cue, std::unique_ptr<ReplyStream> draft) {
  observer_.response_started(responses_.emplace_back(std::move(options), history_, observer_, cue, std::move(draft)));
}

bool Conversation::is_responding() const {
  return std::ranges::any_of(responses_, [](const Response& response) { return !response.options().is_aside; });
}

bool Conversation::cancel(const std::string& response_id) {
  return stop_response(response_id, Response::Status::cancelled);
}

bool Conversation::stop_response(const std::string& id, Response::Status status) {
  const auto response = std::ranges::find_if(
      responses_, [&](const Response& each) { return id.empty() ? !each.options().is_aside : each.id() == id; });
  if (response == responses_.end()) return false;
  // A client that cancels a reply also empties its player.
  const bool is_playing = !response->output().empty() && response->output().front()->id == playing_id_;
  if (status == Response::Status::cancelled && is_playing) stop_playing();
  response->finish(status);
  responses_.erase(response);
  is_prefix_cached_ = false;
  return true;
}

// True if one has ended.
bool Conversation::step_responses() {
  bool is_saying_script = false;
  for (Response& response : responses_) {
    if (response.options().script && std::exchange(is_saying_script, true)) continue;
    response.step();
    play(response, response.take_sent());
    if (!response.done() || response.options().is_aside) continue;
    is_prefix_cached_ = false;
    const Items& output = response.output();
    const bool awaits_user = !output.empty() && output.back()->kind == Item::Kind::assistant;
    silent_from_ = awaits_user ? std::optional(listener_.time() + output.back()->seconds) : std::nullopt;
  }
  return std::erase_if(responses_, std::mem_fn(&Response::done)) > 0;
}

// Begins the reply as soon as a pause is transcribed, and drops it if the user goes on.
void Conversation::draft_reply() {
  if (owed_ && !listener_.in_turn()) return;
  // The forecast leaves the turn's words in the model's cache, so the draft waits for it.
  const bool may_answer =
      options_.answers_turns && listener_.in_turn() && !is_answering() && !listener_.is_forecasting();
  const std::optional<std::string> text = may_answer ? listener_.turn()->text() : std::nullopt;
  try {
    if (std::exchange(drafted_for_, text) != text) {
      draft_.reset();
      if (!text || unless_noise(*text).empty()) return;
      const ResponseOptions& options = options_.response;
      const ChatPrompt prompt = fit_prompt(options.prompt, history_.supposing_turn(*text));
      draft_ = std::make_unique<ReplyStream>(*options.prompt.generator, prompt, options.speaking);
    }
    if (draft_) draft_->advance();
  } catch (const Error&) {
    draft_.reset();  // The response will meet the same error, and report it.
  }
}

// Has the model read the history while nobody waits for it, so that the next prompt costs only its last turn.
void Conversation::cache_prefix() {
  if (prefix_ && prefix_->done()) prefix_.reset();
  if (is_prefix_cached_ || prefix_ || owed_ || draft_ || is_answering()) return;
  is_prefix_cached_ = true;
  try {
    const PromptOptions& options = options_.response.prompt;
    prefix_ = options.generator->start(fit_prompt(options, history_.items()).tokens,
                                       {.max_tokens = 1, .owner = options.request.generation.owner});
  } catch (const Error&) {
    prefix_.reset();  // As for a draft.
  }
}

}  // namespace myna::voice
