#pragma once

#include <memory>
#include <vector>

#include "runtime/runtime.h"
#include "server/json.h"
#include "voice/conversation.h"

namespace myna::server::realtime {

// A session's settings, with the models that they name.
class Plan {
 public:
  Plan(Runtime& runtime, int owner, Json session);  // Waits for the models to load, so not on the scheduler's thread.

  const Json& session() const { return session_; }
  bool reports_transcripts() const;
  LoadedRecognizer& recognizer() const { return *recognizer_; }
  std::vector<std::shared_ptr<LoadedModel>> models() const;

  // Only on the scheduler's thread. A response's note holds the fields that its events repeat.
  voice::ConversationOptions conversation_options() const;
  voice::ResponseOptions response_options() const;

 private:
  int owner_;  // As in Request.
  Json session_;
  std::shared_ptr<LoadedRecognizer> recognizer_;
  const SmartTurn* turn_model_ = nullptr;                // Null unless the turns are semantic.
  std::shared_ptr<LoadedLanguageModel> language_model_;  // Null if it only transcribes.
  Voice voice_;                                          // With no model if replies are written.
};

}  // namespace myna::server::realtime
