#include "runtime/client_json.h"

#include <cstddef>
#include <vector>

#include "core/error.h"

namespace myna {
namespace {

constexpr std::size_t kMaxDepth = 64;
constexpr int kMaxMembers = 1024;  // An ordered object finds a key by looking at each.
constexpr int kMaxValues = 1'000'000;

void require_within(bool is_within, std::string_view excess, std::size_t limit) {
  require(is_within, "the JSON has {} than the limit of {}", excess, limit);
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

nlohmann::ordered_json parse_client_json(std::string_view text) {
  constexpr std::size_t kLongestReason = 200;  // The parser quotes the token at fault, however long.
  check_limits(text);
  try {
    return nlohmann::ordered_json::parse(text);
  } catch (const nlohmann::ordered_json::exception& error) {
    const std::string_view reason = error.what();
    fail("expected JSON: {}", reason.substr(reason.find("] ") + 2, kLongestReason));
  }
}

}  // namespace myna
