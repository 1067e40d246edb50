#include "text/chat/written_calls.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>
#include <nlohmann/json.hpp>
#include <vector>

#include "core/random_id.h"
#include "text/chat/markers.h"

namespace myna::chat {
namespace {

// A stand-in is as long as its marker, so replacing it moves nothing.
struct HiddenMarker {
  explicit HiddenMarker(std::string_view marker)
      : marker(marker), stand_in(random_id("", static_cast<int>(marker.size()))) {}

  std::string_view marker;
  std::string stand_in;
};

const std::array<HiddenMarker, 3>& hidden_markers() {
  static const std::array markers{HiddenMarker("<|tool_call|>"), HiddenMarker("<|tool_call_start|>"),
                                  HiddenMarker("<|tool_call_end|>")};
  return markers;
}

std::string python_literal(const Json& value) {
  if (value.is_null()) return "None";
  if (value.is_boolean()) return value == true ? "True" : "False";
  if (!value.is_structured()) return spaced_json(value);
  std::vector<std::string> parts;
  for (const auto& [key, item] : value.items())
    parts.push_back(fmt::format("{}{}", value.is_object() ? spaced_json(key) + ": " : "", python_literal(item)));
  return value.is_object() ? fmt::format("{{{}}}", fmt::join(parts, ", "))
                           : fmt::format("[{}]", fmt::join(parts, ", "));
}

std::string written_call(const Json& function, CallStyle style) {
  if (style == CallStyle::tagged_json) return fmt::format("<tool_call>\n{}\n</tool_call>", spaced_json(function));
  if (style == CallStyle::json_list) return spaced_json(function);
  std::vector<std::string> arguments;
  for (const auto& [key, value] : function["arguments"].items())
    arguments.push_back(fmt::format("{}={}", key, python_literal(value)));
  return fmt::format("{}({})", function["name"].get<std::string>(), fmt::join(arguments, ", "));
}

}  // namespace

CallStyle call_style_of(std::string_view source) {
  if (contains(source, "List of tools: ")) return CallStyle::python_list;
  if (contains(source, "<|start_of_role|>") && contains(source, "<|tool_call|>")) return CallStyle::json_list;
  return CallStyle::tagged_json;
}

std::string spaced_json(const Json& value) {
  const std::string lines = value.dump(0, ' ', false, Json::error_handler_t::replace);
  std::string text;
  for (const char c : lines) {
    if (c != '\n' || text.ends_with(',')) text += c == '\n' ? ' ' : c;
  }
  return text;
}

std::string written_calls(const Json& calls, CallStyle style) {
  std::vector<std::string> each;
  for (const Json& call : calls) each.push_back(written_call(call["function"], style));
  if (style == CallStyle::tagged_json) return fmt::to_string(fmt::join(each, "\n"));
  const auto& [json_open, python_open, python_close] = hidden_markers();
  if (style == CallStyle::json_list) return fmt::format("{}[{}]", json_open.stand_in, fmt::join(each, ", "));
  return fmt::format("{}[{}]{}", python_open.stand_in, fmt::join(each, ", "), python_close.stand_in);
}

void reveal_call_markers(jinja::Rendering& prompt) {
  for (const auto& [marker, stand_in] : hidden_markers()) {
    std::vector<ByteRange> users;
    for (auto [begin, end] : prompt.user_ranges) {
      const std::string_view text = std::string_view(prompt.text).substr(0, end);
      for (std::size_t at = text.find(stand_in, begin); at != std::string_view::npos; at = text.find(stand_in, begin)) {
        marker.copy(&prompt.text[at], marker.size());
        if (at > begin) users.push_back({begin, at});
        begin = at + marker.size();
      }
      if (end > begin) users.push_back({begin, end});
    }
    prompt.user_ranges = std::move(users);
  }
}

}  // namespace myna::chat
