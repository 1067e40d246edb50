#pragma once

#include <string_view>

#include "llm/chat/chat.h"
#include "runtime/loaded_models.h"
#include "server/field.h"
#include "server/routes/api.h"

// Reading a ChatRequest from the fields of OpenAI's chat API, and the parts of that which other protocols share.
namespace myna::server {

inline constexpr std::size_t kMaxListed = 1 << 16;  // Messages, their parts, or tools, in one array.

ChatRequest read_chat(const Api& api, const Request& request, const Field& fields, const LoadedLanguageModel& model);

// A request without messages, with what `read_answer` finds in `fields`, and Myna's own options of a chat.
ChatRequest begin_chat(const Api& api, const Request& request, const Field& fields, const LoadedLanguageModel& model);

// "auto", "none", "required", one function, or a list of those allowed. Each API nests the last two differently.
ToolChoice read_tool_choice(const Field& fields);

void read_effort(const Field& effort, ChatRequest& chat);  // "none" turns thinking off, and any other on.

// No open model has a setting for this, so it becomes a sentence of the system message. Call it once there are
// messages.
void read_verbosity(const Field& verbosity, const LoadedLanguageModel& model, ChatRequest& chat);

void read_log_probabilities(const Field& fields, ChatRequest& chat);  // From "logprobs" and "top_logprobs".

// A tool as a ChatRequest lists it. Its name, description and strictness are the fields of `tool`.
Json function_tool(const Field& tool, const Field& parameters);

}  // namespace myna::server
