#pragma once

#include "llm/chat/chat.h"
#include "server/field.h"
#include "server/http/routes.h"

namespace myna::server {

// Sets the sampling, the length, the stop strings, and the schema or grammar, from the fields that OpenAI's API and
// llama-server give them. What the request leaves out of the sampling is as the model recommends.
void read_answer(const Request& request, const Field& fields, const LanguageModel& model, ChatRequest& answer);

}  // namespace myna::server
