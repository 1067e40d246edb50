#include "llm/chat/truncation.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <ranges>
#include <vector>

#include "text/chat/tool_schemas.h"

namespace myna {
namespace {

using Json = nlohmann::ordered_json;

bool is_from(const Json& message, const char* role) { return chat::member(message, "role") == role; }
bool is_instruction(const Json& message) { return is_from(message, "system") || is_from(message, "developer"); }

// A place to begin a conversation: a message of the user's, and then all from `rest` on.
struct MessageCut {
  std::size_t request, rest;
};

// One for each of the user's messages, and one for each further round of calls that an agent makes in answer to it.
std::vector<MessageCut> places_to_cut(const Json& messages) {
  std::vector<MessageCut> cuts;
  std::size_t settled = 0;  // Of the cuts. A result shows that any later ones would part it from its call.
  for (std::size_t i = 0; i < messages.size(); ++i) {
    const Json& message = messages[i];
    if (is_from(message, "user")) {
      cuts.push_back({i, i});
    } else if (is_from(message, "tool")) {
      cuts.resize(settled);
    } else if (is_from(message, "assistant")) {
      const bool has_calls = !chat::member(message, "tool_calls").empty();
      if (has_calls && !cuts.empty() && is_from(messages[i - 1], "tool")) cuts.push_back({cuts.back().request, i});
      settled = cuts.size();
    }
  }
  return cuts;
}

Json messages_from(const Json& messages, MessageCut cut) {
  Json kept = Json::array();
  for (std::size_t i = 0; i < messages.size(); ++i) {
    if (i == cut.request || i >= cut.rest || is_instruction(messages[i])) kept.push_back(messages[i]);
  }
  return kept;
}

// The number that is a multiple of the highest power of two. It seldom changes as the range moves up.
int roundest_between(int first, int last) {
  while (last > 0 && (last & (last - 1)) >= first) last &= last - 1;
  return last;
}

}  // namespace

int room_for_answer(const GenerationOptions& options, int context) {
  return std::max(1, std::min(options.max_tokens, context / 8));
}

int first_cut_within(int cuts, int most_tokens, const std::function<int(int cut)>& length_from) {
  const auto is_too_long = [&](int cut) { return length_from(cut) > most_tokens; };
  int last = cuts - 1, stride = 1;
  for (; stride <= last && !is_too_long(last - stride); stride *= 2) last -= stride;
  const int first = std::max(0, last - stride + 1);
  const auto open = std::views::iota(first, last);
  return first + static_cast<int>(std::ranges::partition_point(open, is_too_long) - open.begin());
}

Json newest_messages(const Json& messages, int most_tokens, const std::function<int(const Json&)>& length_of) {
  if (length_of(messages) <= most_tokens) return messages;
  const std::vector<MessageCut> cuts = places_to_cut(messages);
  if (cuts.empty()) return messages;
  const auto count = static_cast<int>(cuts.size());
  const auto length_from = [&](int cut) { return length_of(messages_from(messages, cuts[cut])); };
  const int shortest = length_from(count - 1);
  if (shortest > most_tokens) return messages_from(messages, cuts.back());

  const int first = first_cut_within(count, most_tokens, length_from);
  const int half_full = first_cut_within(count, shortest + (most_tokens - shortest) / 2, length_from);
  // One long turn may lie between the two, and is then worth more than a large step.
  return messages_from(messages, cuts[roundest_between(first, std::max(first, half_full - 1))]);
}

}  // namespace myna
