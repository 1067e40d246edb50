#pragma once

#include "runtime/loaded_models.h"
#include "server/http/routes.h"

namespace myna::server {

// As `chat_prompt`, but it leaves out the earliest turns, with a warning, until the rest fits in `context` with room
// for an answer. System messages and the last turn always stay, so it still throws if those are too long.
ChatPrompt truncated_prompt(const Request& request, const LoadedLanguageModel& model, const ChatRequest& chat,
                            int context);

// The tokens that truncating keeps free. A prompt that only just fitted would have its answer cut short.
int room_for_answer(const GenerationOptions& options, int context);

// The length of a chat's prompt, even if that is past the model's context.
std::size_t count_prompt_tokens(const Request& request, const LoadedLanguageModel& model, const ChatRequest& chat);

}  // namespace myna::server
