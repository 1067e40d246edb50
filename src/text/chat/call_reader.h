#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "text/chat/call_syntax.h"
#include "text/chat/cursor.h"
#include "text/chat/reply_parser.h"
#include "text/chat/tool_schemas.h"

namespace myna::chat {

// Reads one call of a known tool, part by part. A part that does not match leaves the cursor where it was, except for
// the arguments, which leave it where they went wrong.
class CallReader {
 public:
  CallReader(Cursor& in, const CallSyntax& syntax, const Json& tools) : in_(in), syntax_(syntax), tools_(tools) {}

  bool read_opening();

  // White space is free wherever the pattern has some, and around punctuation.
  bool read(std::string_view pattern);

  // The arguments and the call's close. The id is empty if the model writes none.
  std::optional<ToolCall> read_rest();

 private:
  bool read_slot(char slot, std::string_view following);
  bool read_name();
  std::optional<std::string> read_json_arguments();
  std::optional<std::string> read_fields();
  std::optional<Json> read_field();
  std::optional<std::string_view> read_raw_value(const CallSyntax::Field& field);
  Json typed_by_schema(std::string_view text) const;

  Cursor& in_;
  const CallSyntax& syntax_;
  const Json& tools_;
  const Json* tool_ = nullptr;
  std::string id_, key_;
};

}  // namespace myna::chat
