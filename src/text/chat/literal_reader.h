#pragma once

#include <string>
#include <string_view>

#include "text/chat/cursor.h"

namespace myna::chat {

// JSON that is written while its source is read. It takes nothing once the cursor has starved, so it is always the
// start of what a longer text would give.
class JsonOutput {
 public:
  explicit JsonOutput(const Cursor& source) : source_(source) {}

  void write(std::string_view json) {
    if (!source_.starved()) text_ += json;
  }
  void write_escaped(char byte);  // Inside a string.
  void write_string(std::string_view text);

  const std::string& text() const { return text_; }

 private:
  const Cursor& source_;
  std::string text_;
};

// Reads a value in JSON's or Python's notation and writes it as JSON; false if it is malformed. Keys may lack quotes.
// Between two of `raw_quote`, text has no escapes.
bool read_literal(Cursor& in, JsonOutput& out, std::string_view raw_quote = {});

// Reads a string that has no escapes, and writes it as JSON. It ends with `close`, or with `margin` and `close`.
bool read_raw_string(Cursor& in, JsonOutput& out, std::string_view close, std::string_view margin = {});

}  // namespace myna::chat
