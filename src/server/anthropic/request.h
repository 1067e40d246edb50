#pragma once

#include "server/routes/chat.h"

namespace myna::server::anthropic {

// Translates the body of /v1/messages, or of its count_tokens.
ChatRequest read_request(const Api& api, const Request& request, const Field& fields, const LoadedLanguageModel& model);

}  // namespace myna::server::anthropic
