#pragma once

#include <cstdint>
#include <nlohmann/json_fwd.hpp>
#include <string>

namespace myna::chat {

using Json = nlohmann::ordered_json;

// How calls are written into the messages of a template that shows none.
enum class CallStyle : std::uint8_t {
  tagged_json,  // Hermes's, which a system message teaches to any model.
  json_list,    // Granite 3's:  <|tool_call|>[{"name": "f", "arguments": {"a": 1}}]
  python_list,  // LFM2's:  <|tool_call_start|>[f(a=1)]<|tool_call_end|>
};

// The ways in which a template's input differs from OpenAI's. The defaults leave a conversation as it is, but for
// arguments, which become objects.
struct Dialect {
  bool content_as_parts = false;
  bool has_system_role = true;
  bool has_later_system = true;    // It shows a system message that is not the first message.
  bool has_three_efforts = false;  // Its reasoning effort is low, medium or high, and never none.
  std::string reasoning_field = "reasoning_content";

  bool needs_tool_list = false;       // Even an empty one.
  bool needs_functions_text = false;  // The tools as JSON text in `functions`, and the date in `datetime`.
  bool needs_descriptions = false;    // Of every tool and parameter.
  bool shows_tools = true, shows_calls = true, shows_results = true;
  CallStyle call_style = CallStyle::tagged_json;

  bool arguments_as_string = false;
  bool needs_short_ids = false;  // Nine letters or digits.
  char unescaped_quote = 0;  // It writes a string argument between two of these, and leaves its escapes to the caller.
  bool has_parallel_calls = true;
  bool null_content_with_calls = false;  // Instead of an empty string.
  bool has_content_with_calls = true, has_reasoning_with_content_and_calls = true;

  std::string call_example;  // For the system message that stands in where a template does not show tools or calls.
};

// Refuses JSON that nests too deep to copy safely.
void require_shallow(const Json& value, int depth = 0);

// Both check their input. What a template would not show is written into the messages' text.
Json adapt_tools(const Json& tools, const Dialect& dialect);
Json adapt_messages(const Json& messages, const Json& tools, const Dialect& dialect);

// The tools with each schema in its most common form: an object with at most one type, and one schema for its items.
Json with_plain_schemas(const Json& tools);

}  // namespace myna::chat
