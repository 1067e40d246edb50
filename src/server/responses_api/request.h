#pragma once

#include <string>
#include <vector>

#include "server/responses_api/store.h"
#include "server/routes/chat.h"

namespace myna::server::responses_api {

// How reasoning is to be given.
struct ReasoningForm {
  bool as_summary = false;  // In place of content. It is still the whole text.
  bool is_packed = false;   // In `encrypted_content` too.
};

// The body of /v1/responses, or of its input_tokens, translated.
struct ResponseRequest {
  std::vector<Json> items;
  ChatRequest chat;
  ReasoningForm reasoning;
  Json settings;  // The members of a response that repeat its request.
};

ResponseRequest read_request(const Api& api, const Request& request, const Field& fields,
                             const LoadedLanguageModel& model, const Store& store);

}  // namespace myna::server::responses_api
