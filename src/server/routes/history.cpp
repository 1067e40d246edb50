#include "server/routes/history.h"

#include "core/error.h"
#include "formats/excerpt.h"
#include "text/base64.h"
#include "text/utf8.h"

namespace myna::server {
namespace {

constexpr std::string_view kPackedPrefix = "myna:";

}  // namespace

void History::add_text(std::string_view role, std::string_view text) {
  append_text(message_of(role)["content"].get_ref<std::string&>(), text, "\n\n");
}

void History::add_reasoning(std::string_view text) {
  if (text.empty()) return;
  Json& reasoning = *message_of("assistant").emplace("reasoning_content", "").first;
  append_text(reasoning.get_ref<std::string&>(), text, "\n\n");
}

void History::add_call(std::string_view id, std::string_view name, Json arguments) {
  call_ids_.emplace(id);
  message_of("assistant")["tool_calls"].push_back(
      {{"id", id}, {"type", "function"}, {"function", {{"name", name}, {"arguments", std::move(arguments)}}}});
}

void History::add_result(std::string_view call_id, std::string_view text) {
  require(call_ids_.contains(call_id), "a tool's result answers the call {}, but none before it has that id",
          excerpt(call_id));
  messages_.push_back({{"role", "tool"}, {"tool_call_id", call_id}, {"content", text}});
}

Json& History::message_of(std::string_view role) {
  if (messages_.empty() || messages_.back()["role"] != role) messages_.push_back({{"role", role}, {"content", ""}});
  return messages_.back();
}

void append_text(std::string& text, std::string_view more, std::string_view separator) {
  if (!text.empty() && !more.empty()) text += separator;
  text += more;
}

std::string pack_reasoning(std::string_view text) { return std::string(kPackedPrefix) + to_base64(text); }

std::string unpack_reasoning(std::string_view token) {
  if (!token.starts_with(kPackedPrefix) || token == kPackedPrefix) return {};
  return valid_utf8(from_base64(token.substr(kPackedPrefix.size())));
}

}  // namespace myna::server
