#pragma once

#include "server/routes/chat.h"

namespace myna::server::ollama {

// What /api/chat and /api/generate share: `options`, `format`, `think` and the log probabilities.
ChatRequest read_request(const Api& api, const Request& request, const Field& fields, const LoadedLanguageModel& model);

int read_context(const Field& fields, int longest);  // `options.num_ctx`, if that is less than `longest`.

Json read_messages(const Field& messages);

}  // namespace myna::server::ollama
