#pragma once

#include <string>
#include <string_view>

#include "text/chat/call_syntax.h"
#include "text/chat/cursor.h"
#include "text/chat/literal_reader.h"
#include "text/chat/reply_parser.h"
#include "text/chat/tool_schemas.h"

namespace myna::chat {

// Reads one call of a known tool, part by part. A part that does not match leaves the cursor where it was, except for
// the arguments, which leave it where they went wrong.
class CallReader {
 public:
  CallReader(Cursor& in, const CallSyntax& syntax, const Json& tools)
      : in_(in), syntax_(syntax), tools_(tools), out_(in) {}

  bool read_opening();

  // White space is free wherever the pattern has some, and around punctuation.
  bool read(std::string_view pattern);

  // The arguments and the call's close. False if they are malformed.
  bool read_rest();

  // As much of the call as is certain, whatever text follows; it has no name until its arguments have begun. They
  // are valid JSON only once all of the call has been read. The id is empty if the model has written none.
  ToolCall call() const;

 private:
  bool is_next(std::string_view pattern);
  bool read_slot(char slot, std::string_view following);
  bool read_name();
  bool read_json_arguments();
  bool read_fields(std::string_view close, const ValueSchemas& schemas, bool are_items, int depth);
  bool read_value(const CallSyntax::Field& field, const ValueSchemas& schemas, int depth);
  bool read_other_than_string(const CallSyntax::Field& field, const ValueSchemas& schemas, bool may_be_string);
  bool read_string(const CallSyntax::Field& field);

  Cursor& in_;
  const CallSyntax& syntax_;
  const Json& tools_;
  JsonOutput out_;
  const Json* tool_ = nullptr;
  std::string id_, key_;
  bool lacks_close_ = false;  // The arguments are whole, but not the call.
};

}  // namespace myna::chat
