#pragma once

#include <functional>
#include <set>
#include <string>
#include <string_view>
#include <utility>

#include "server/json.h"

namespace myna::server {

// Gathers the blocks or items of another protocol into the messages of a ChatRequest. Neighbours of one role become one
// message, since many templates demand that roles alternate.
class History {
 public:
  void add_text(std::string_view role, std::string_view text);
  void add_reasoning(std::string_view text);
  void add_call(std::string_view id, std::string_view name, Json arguments);  // An object, or its text.
  void add_result(std::string_view call_id, std::string_view text);           // Throws unless its call came before.

  Json messages() && { return std::move(messages_); }

 private:
  Json& message_of(std::string_view role);

  Json messages_ = Json::array();
  std::set<std::string, std::less<>> call_ids_;
};

// Appends `more`, after `separator` unless either is empty.
void append_text(std::string& text, std::string_view more, std::string_view separator = "\n");

// Some clients keep reasoning only as a token that they cannot read. Myna's token is the text itself, encoded.
std::string pack_reasoning(std::string_view text);
std::string unpack_reasoning(std::string_view token);  // Empty for another server's token.

}  // namespace myna::server
