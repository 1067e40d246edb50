#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "llm/chat/chat.h"
#include "llm/chat/prompt.h"
#include "runtime/task.h"

namespace myna {

struct LoadedLanguageModel;

// The length, the stop strings, and the schema or grammar. A chat adds kChatFields. The sampling's defaults are a
// model's own, so a front binds kSamplingFields once it has set them.
Options answer_options(ChatRequest& request);

// Adds the spec's ChatDefaults, as the functions below do by themselves.
ChatRequest with_model_defaults(const LoadedLanguageModel& model, ChatRequest request);

// Leaves out the request's oldest turns, with a warning, if its prompt would leave too little of `context` to answer.
void drop_oldest_turns(const LoadedLanguageModel& model, ChatRequest& request, int context, const WarningSink& warn);

// These tokenize on the caller's thread, and throw if the request cannot be met. Only a text can have a suffix.
ChatPrompt prepare_chat(const LoadedLanguageModel& model, const ChatRequest& request, const WarningSink& warn);
ChatPrompt prepare_completion(const LoadedLanguageModel& model, std::string_view text, const ChatRequest& request);
ChatPrompt prepare_completion(const LoadedLanguageModel& model, std::vector<int> tokens, const ChatRequest& request);

struct GenerationUpdate {
  void append(GenerationUpdate later);  // Makes this the whole text so far.

  int index = 0;    // Of the prompt.
  ChatDelta delta;  // It has tokens only if their log probabilities were asked for.
  GenerationUsage usage;

  // Only a text's last update has these: why it ended in Myna's terms, and in OpenAI's.
  FinishReason cause = FinishReason::unfinished;
  std::string_view finish_reason;
  std::string stop_string;  // The one that ended it, if any did.
};

// Generates a text for each prompt. The first update of each is empty, and says that the prompts were accepted.
Task<GenerationUpdate> start_generation(Scheduler& scheduler, std::shared_ptr<LoadedLanguageModel> model,
                                        std::vector<ChatPrompt> prompts);

}  // namespace myna
