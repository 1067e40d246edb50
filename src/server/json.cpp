#include "server/json.h"

#include <cstddef>
#include <vector>

#include "server/api_error.h"

namespace myna::server {
namespace {

constexpr std::size_t kMaxDepth = 64;
constexpr int kMaxMembers = 1024;  // An ordered object finds a key by looking at each.
constexpr int kMaxValues = 1'000'000;

void require_within(bool is_within, std::string_view excess, std::size_t limit) {
  if (!is_within)
    throw ApiError(400, fmt::format("the JSON has {} than the limit of {}", excess, limit), "invalid_json");
}

// Before parsing, which would take the time and memory that the limits are to save.
void check_limits(std::string_view text) {
  std::vector<int> members;  // Of each open array or object.
  int values = 0;
  bool is_in_string = false;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char letter = text[i];
    if (letter == '"') {
      is_in_string = !is_in_string;
    } else if (is_in_string) {
      if (letter == '\\') ++i;
    } else if (letter == '[' || letter == '{') {
      members.push_back(0);
      require_within(members.size() <= kMaxDepth, "deeper nesting", kMaxDepth);
      require_within(++values <= kMaxValues, "more values", kMaxValues);
    } else if (members.empty()) {
      continue;
    } else if (letter == ']' || letter == '}') {
      members.pop_back();
    } else if (letter == ':') {
      require_within(++members.back() <= kMaxMembers, "more keys in an object", kMaxMembers);
    } else if (letter == ',') {
      require_within(++values <= kMaxValues, "more values", kMaxValues);
    }
  }
}

}  // namespace

Json parse_object(std::string_view text) {
  constexpr std::size_t kLongestReason = 200;  // The parser quotes the token at fault, however long.
  check_limits(text);
  try {
    Json value = Json::parse(text);
    if (value.is_object()) return value;
    throw ApiError(400, fmt::format("expected a JSON object, found {}", value.type_name()), "invalid_json");
  } catch (const Json::exception& error) {
    const std::string_view reason = error.what();
    throw ApiError(400, fmt::format("expected JSON: {}", reason.substr(reason.find("] ") + 2, kLongestReason)),
                   "invalid_json");
  }
}

std::string to_text(const Json& value) { return value.dump(-1, ' ', false, Json::error_handler_t::replace); }

}  // namespace myna::server
