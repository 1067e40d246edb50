#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "llm/chat/chat.h"
#include "runtime/jobs/refusal.h"
#include "runtime/runtime.h"
#include "runtime/task.h"

namespace myna {

class PromptTooLong : public Refusal {
 public:
  using Refusal::Refusal;
};

void require_room(const ChatPrompt& prompt, int context);  // Throws PromptTooLong.

struct GenerationUpdate {
  int index = 0;                   // Of the prompt.
  ChatDelta delta;                 // With tokens only if their log probabilities were asked for.
  std::string_view finish_reason;  // Empty but in a text's last update. Then as ChatTurn has it.
  GenerationUsage usage;
  nlohmann::ordered_json message;  // In the last update: the whole reply, to append to the history.
};

// A text for each prompt. The first update of each is empty, and says that the prompts were accepted.
Task<GenerationUpdate> start_generation(Scheduler& scheduler, std::shared_ptr<LoadedLanguageModel> model,
                                        std::vector<ChatPrompt> prompts);

}  // namespace myna
