#pragma once

#include <chrono>
#include <exception>
#include <optional>
#include <utility>

#include "core/random_id.h"
#include "voice/history.h"
#include "voice/reply.h"

namespace myna::voice {

class Observer;

struct ResponseOptions {
  PromptOptions prompt;
  SpeakingOptions speaking;
  bool is_aside = false;              // Its output stays out of the history, and speech does not interrupt it.
  std::optional<Items> input;         // In place of the history.
  std::optional<std::string> script;  // The words to say, in place of the model's.
  nlohmann::ordered_json note;        // The caller's own.
};

// The seconds that each stage added to the wait for a reply. Work done during the silence adds none.
struct Delays {
  double total() const { return silence + transcription + first_token + first_audio; }

  double silence = 0, transcription = 0, first_token = 0, first_audio = 0;
};

// The assistant's turn: at most one message, and then any calls.
class Response {
 public:
  using Clock = std::chrono::steady_clock;
  enum class Status : std::uint8_t { in_progress, completed, too_long, interrupted, cancelled, failed };

  // When the wait for it began, after that many seconds of silence.
  struct Cue {
    Clock::time_point time = Clock::now();
    double silence = 0;
  };

  // `draft` is a reply that was begun early. It is used if it answers the same prompt.
  Response(ResponseOptions options, History& history, Observer& observer, Cue cue, std::unique_ptr<ReplyStream> draft);

  void step();
  void finish(Status status);
  SpeechOutput take_sent() { return std::exchange(sent_, {}); }  // What the last step gave the observer.

  const std::string& id() const { return id_; }
  const ResponseOptions& options() const { return options_; }
  Status status() const { return status_; }
  bool done() const { return status_ != Status::in_progress; }
  const std::exception_ptr& failure() const { return failure_; }  // An Error, if it has failed.
  const Items& output() const { return output_; }
  const GenerationUsage& usage() const { return usage_; }
  const Delays& delays() const { return delays_; }

 private:
  enum class Stage : std::uint8_t { transcription, first_token, first_audio, flowing };

  void advance();
  void begin_reply();
  void ask_for_plain_words();
  Items items_to_read() const;
  void pass_on(const SpeechOutput& output);
  Item* open_item() const;  // Null if there is none.
  void begin_item(Item item);
  void end_item(Item::Status status);
  void end_stage(Stage stage, double& delay);

  std::string id_ = random_id("resp_");
  ResponseOptions options_;
  History& history_;
  Observer& observer_;
  std::unique_ptr<ReplyStream> reply_;
  bool has_asked_again_ = false;

  Status status_ = Status::in_progress;
  std::exception_ptr failure_;
  Items output_;
  SpeechOutput sent_;
  std::string follows_;  // The last item that it read or wrote. One that comes meanwhile is still unanswered.
  GenerationUsage usage_;

  Stage stage_ = Stage::transcription;
  Clock::time_point stage_start_;
  Delays delays_;
};

}  // namespace myna::voice
