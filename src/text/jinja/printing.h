#pragma once

#include <optional>

#include "text/jinja/value.h"

namespace myna::jinja {

// As Python's str() and repr().
void print(Text& out, const Value& value);
void print_repr(Text& out, const Value& value);

// A string stays as it is, markup included.
Value to_string(const Value& value);

// For HTML, unless it is markup already.
Value escape(const Value& value);

// The options of Python's json.dumps.
struct JsonStyle {
  bool ensure_ascii = false, sort_keys = false;
  std::optional<Text> indent;
  Text item_separator{", "}, key_separator{": "};
};

Text to_json(const Value& value, const JsonStyle& style);

// As Python's `format % values` and format.format(...).
Text format_with_percent(const Text& format, const Value& values);
Text format_with_braces(const Text& format, const Arguments& arguments);

}  // namespace myna::jinja
