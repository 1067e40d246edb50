#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "server/field.h"
#include "server/responses_api/store.h"

// The items of a conversation: messages, reasoning, calls and their outputs.
namespace myna::server::responses_api {

// The conversation that a request goes on with: that of `previous_response_id`, and then `input`. Each item has an id,
// and the form in which the API lists it.
std::vector<Json> read_items(const Field& fields, const Store& store, int owner);

// The messages of a ChatRequest.
Json chat_messages(std::string_view instructions, std::span<const Json> items);

}  // namespace myna::server::responses_api
