#pragma once

#include <deque>
#include <list>

#include "core/random_id.h"
#include "voice/listener.h"
#include "voice/observer.h"
#include "voice/pipelines.h"
#include "voice/response.h"

namespace myna::voice {

// The models that these point to outlive the conversation.
struct ConversationOptions {
  ListeningOptions listening;
  ResponseOptions response;            // With no generator, the conversation only transcribes.
  bool answers_turns = true;           // A detected turn gets a response.
  bool interrupts = true;              // The start of a detected turn cancels the response.
  bool is_played = true;               // The user hears the replies as they are sent.
  std::optional<double> idle_timeout;  // Seconds of silence after a reply that count as a turn.
};

// A spoken conversation, in no particular protocol. It owns no thread, and may share its models with others.
class Conversation {
 public:
  static constexpr std::size_t kMostAsides = 4;
  static constexpr std::size_t kMostScripts = 128;  // Asides that need no model. They are said one after another.

  // The constructor and `configure` throw if the options do not suit the models.
  Conversation(const SileroVad& vad, const ConversationOptions& options, Observer& observer);
  void configure(const ConversationOptions& options);

  bool step();  // Hears new sound and passes on results, then steps one model. False if there was no work.

  // Reads a piece of a long prompt, such as a call's instructions, which `step` leaves out. False if there is none.
  bool read_long_prompts() { return pipelines_.read_long_prompts(); }

  // The user's sound: mono, at kSpeechRate. Pushing only once caught up keeps memory flat.
  void push(std::span<const float> samples);
  bool is_caught_up() const;
  double uncommitted_seconds() const { return listener_.seconds_since_turn(); }
  void commit();  // Ends the user's turn here, and asks for no response.
  void clear();   // Drops the sound of the open turn.

  const History& history() const { return history_; }
  void add(Item item, const std::optional<std::string>& after = {});  // As History::insert.
  void add_recording(Item item, std::span<const float> samples, const std::optional<std::string>& after = {});
  void remove(const std::string& id);
  void truncate(const std::string& id, double heard_seconds);  // Of the assistant's speech.

  // Only one response at a time may write to the history; asides run beside it.
  void respond(ResponseOptions options);
  bool is_responding() const;
  bool is_answering() const { return is_responding() || !committed_.empty(); }  // Or transcribing a turn.
  bool cancel(const std::string& response_id = {});  // By default the one that is no aside. False if there is none.

 private:
  struct CommittedTurn {
    std::shared_ptr<Item> item;
    TurnTranscript transcript;
  };

  void enlist(const ResponseOptions& options);
  bool listen();
  void play(const Response& response, const SpeechOutput& sent);
  void stop_playing();
  void end_turn();
  void time_out_silence();
  bool collect_transcripts();
  bool step_responses();
  void start_response(ResponseOptions options, Response::Cue cue, std::unique_ptr<ReplyStream> draft);
  bool stop_response(const std::string& id, Response::Status status);
  void stop_writing_to(const Item& item);
  void draft_reply();
  void cache_prefix();
  bool can_answer() const { return options_.response.prompt.generator != nullptr; }

  ConversationOptions options_;
  Observer& observer_;
  Pipelines pipelines_;
  Listener listener_;
  History history_;

  std::string turn_id_ = random_id("item_");  // Of the open turn, or the next.
  std::deque<CommittedTurn> committed_;       // Until they are transcribed.
  std::optional<Response::Cue> owed_;         // A turn has ended and has no response yet.
  std::list<Response> responses_;
  std::string playing_id_;                 // The last item that had sound.
  Response::Clock::time_point played_by_;  // When a player will have finished it.
  std::optional<double> silent_from_;      // When the last reply will have been played, on the listener's clock.

  // Work done ahead, which changes nothing but the delay.
  std::unique_ptr<ReplyStream> draft_;
  std::optional<std::string> drafted_for_;
  std::shared_ptr<Generation> prefix_;
  bool is_prefix_cached_ = false;
};

}  // namespace myna::voice
