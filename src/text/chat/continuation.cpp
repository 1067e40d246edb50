#include "text/chat/continuation.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "text/chat/conversation.h"
#include "text/chat/markers.h"

namespace myna::chat {
namespace {

struct BegunReply {
  std::string reasoning, answer;
  bool has_reasoning = false;
  bool has_answer = false;  // Or else it ends inside the reasoning.
};

// Clients also write the reasoning into the content, with its markers.
BegunReply read_begun_reply(const Json& message, const ReplyFormat& format) {
  const Json plain = adapt_messages(Json::array({message}), nullptr, {})[0];
  BegunReply reply{.answer = plain["content"].get<std::string>()};
  reply.has_answer = !reply.answer.empty();
  if (format.reasoning_close.empty()) return reply;
  reply.reasoning = plain.value("reasoning_content", "");
  reply.has_reasoning = !reply.reasoning.empty();
  if (reply.has_reasoning || !strip_start(reply.answer).starts_with(format.reasoning_open)) return reply;

  const std::string_view text = strip_start(after(reply.answer, format.reasoning_open));
  const bool is_closed = contains(text, format.reasoning_close);
  return {.reasoning = std::string(is_closed ? strip_end(before(text, format.reasoning_close)) : text),
          .answer = std::string(strip_start(after(text, format.reasoning_close))),
          .has_reasoning = true,
          .has_answer = is_closed};
}

void add_users_text(jinja::Rendering& prompt, std::string_view text) {
  if (!text.empty()) prompt.user_ranges.push_back({prompt.text.size(), prompt.text.size() + text.size()});
  prompt.text += text;
}

// Puts `markup` after the first `size` bytes of the prompt. Their own white space stays, unless `markup` brings some.
void add_markup_at(jinja::Rendering& prompt, std::size_t size, std::string_view markup) {
  if (strip_start(markup).size() == markup.size())
    size = prompt.text.size() - strip_start(std::string_view(prompt.text).substr(size)).size();
  prompt.text.resize(size);
  prompt.text += markup;
  for (ByteRange& range : prompt.user_ranges) range.end = std::min(range.end, size);
  std::erase_if(prompt.user_ranges, [](ByteRange range) { return range.begin >= range.end; });
}

}  // namespace

std::string_view without_reasoning_markers(std::string_view prompt, const ReplyFormat& format) {
  prompt = strip_end(prompt);
  for (const std::string* marker : {&format.reasoning_close, &format.reasoning_open}) {
    if (prompt.ends_with(*marker)) prompt = strip_end(prompt.substr(0, prompt.size() - marker->size()));
  }
  return prompt;
}

std::string begin_reply(const Json& message, const TurnLayout& layout, jinja::Rendering& prompt, ReplyFormat& format) {
  const BegunReply reply = read_begun_reply(message, format);
  if (!reply.has_reasoning && !reply.has_answer) return "";
  const std::size_t header_end = without_reasoning_markers(prompt.text, format).size();
  const bool has_markers = header_end < strip_end(prompt.text).size();

  if (reply.has_reasoning || format.starts_in_reasoning) {
    if (!format.starts_in_reasoning) add_markup_at(prompt, header_end, layout.before_reasoning);
    add_users_text(prompt, reply.reasoning);
    if (reply.has_answer) prompt.text += layout.after_reasoning;
  } else if (has_markers || format.starts_in_answer) {
    prompt.text += format.content_open;
  } else {
    add_markup_at(prompt, header_end, layout.before_answer);
  }
  add_users_text(prompt, reply.answer);

  format.starts_in_reasoning = !reply.has_answer;
  format.continues = !(reply.has_answer ? reply.answer : reply.reasoning).empty();
  if (reply.has_answer) format.start_in_answer();
  return reply.answer;
}

}  // namespace myna::chat
