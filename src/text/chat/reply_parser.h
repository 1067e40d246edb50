#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "text/chat/reply_format.h"

namespace myna {

// Where calls are streamed, one with a name opens a call, and one without continues the arguments of the last.
struct ToolCall {
  std::string id;  // The model's own if it writes one, or else nine random letters and digits.
  std::string name;
  std::string arguments;  // A JSON object, or a piece of one.

  bool operator==(const ToolCall&) const = default;
};

// A whole reply, or what one piece of text adds to it.
struct Reply {
  std::string reasoning, content;
  std::vector<ToolCall> tool_calls;  // Unless they are streamed, each is whole and well formed.

  bool empty() const { return reasoning.empty() && content.empty() && tool_calls.empty(); }
  Reply& operator+=(const Reply& delta);  // Joins the pieces of a call too.
  bool operator==(const Reply&) const = default;
};

// Splits generated text into reasoning, content and tool calls. The deltas add up to the same reply however the text is
// cut, and never end inside a character. White space next to a marker is dropped. A call that is malformed or cut
// short is content, unless it is streamed and has begun: then its arguments stay unfinished, and are not valid JSON.
class ReplyParser {
 public:
  explicit ReplyParser(ReplyFormat format);
  ReplyParser(ReplyParser&&) noexcept;
  ReplyParser& operator=(ReplyParser&&) noexcept;
  ~ReplyParser();

  // Control tokens come as their spelling. The token that ends the reply is left out.
  Reply push(std::string_view piece);

  // Gives what was held back.
  Reply finish();

  // Whether the text so far ends inside the reasoning.
  bool in_reasoning() const;

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace myna
