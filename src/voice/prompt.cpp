#include "voice/prompt.h"

#include <algorithm>

#include "core/error.h"
#include "llm/chat/truncation.h"

namespace myna::voice {
namespace {

using Json = nlohmann::ordered_json;
using Kind = Item::Kind;

constexpr const char* kSilentTurn = "(silence)";
constexpr int kMostReplyRoom = 1024;

class MessageList {
 public:
  explicit MessageList(const std::string& instructions) {
    if (!instructions.empty()) say("system", instructions);
  }

  void add(const Item& item) {
    if (item.is_forgotten || (item.text.empty() && item.kind != Kind::result)) return;
    switch (item.kind) {
      case Kind::system: return say(is_at_start() ? "system" : "user", item.text);
      case Kind::user: return say("user", item.text);
      case Kind::assistant: give_user_a_turn(); return say("assistant", item.text);
      case Kind::call:
        if (is_at_start()) give_user_a_turn();
        say("assistant", "");
        return messages_.back()["tool_calls"].push_back(
            {{"id", item.call_id},
             {"type", "function"},
             {"function", {{"name", item.tool}, {"arguments", item.text}}}});
      case Kind::result:
        return messages_.push_back({{"role", "tool"}, {"tool_call_id", item.call_id}, {"content", item.text}});
    }
  }

  Json finish() && {
    give_user_a_turn();
    return std::move(messages_);
  }

 private:
  bool ends_with(const char* role) const { return !messages_.empty() && messages_.back()["role"] == role; }
  bool is_at_start() const { return messages_.empty() || ends_with("system"); }

  void give_user_a_turn() {
    if (is_at_start() || ends_with("assistant")) say("user", kSilentTurn);
  }

  void say(const char* role, const std::string& text) {
    if (!ends_with(role)) return messages_.push_back({{"role", role}, {"content", text}});
    if (!text.empty()) messages_.back()["content"].get_ref<std::string&>() += "\n" + text;
  }

  Json messages_ = Json::array();
};

ChatPrompt prepare(const PromptOptions& options, const Items& items) {
  ChatRequest request = options.request;
  request.messages = chat_messages(options.instructions, items);
  return options.chat->prepare(request);
}

int length_of(const ChatPrompt& prompt) { return static_cast<int>(prompt.tokens.size()); }

}  // namespace

Json chat_messages(const std::string& instructions, const Items& items) {
  MessageList messages(instructions);
  for (const auto& item : items) messages.add(*item);
  return std::move(messages).finish();
}

ChatPrompt fit_prompt(const PromptOptions& options, const Items& items) {
  const Forgetting& forgetting = options.forgetting;
  const int context = options.generator->context();
  int room = context - std::min({options.request.generation.max_tokens, context / 4, kMostReplyRoom});
  ChatPrompt prompt = prepare(options, items);
  if (length_of(prompt) <= std::min(room, forgetting.most_tokens.value_or(room))) return prompt;

  // The system messages at the start stay, and a cut falls before a user's turn, so no call loses its result.
  const auto first = std::ranges::find_if(items, [](const auto& item) { return item->kind != Kind::system; });
  const auto length_from = [&](Items::const_iterator cut) {
    Items kept(items.begin(), first);
    kept.insert(kept.end(), cut, items.end());
    return length_of(prepare(options, kept));
  };
  const int fixed = length_from(items.end());
  room = fixed + std::min(room - fixed, forgetting.most_tokens.value_or(room));

  std::vector<Items::const_iterator> cuts;
  for (auto item = first; item != items.end(); ++item) {
    if ((*item)->kind == Kind::user && !(*item)->is_forgotten) cuts.push_back(item);
  }
  if (length_of(prompt) > room && forgetting.is_allowed && !cuts.empty()) {
    const auto target = static_cast<int>(fixed + forgetting.kept_share * (room - fixed));
    const auto cut =
        cuts[first_cut_within(static_cast<int>(cuts.size()), target, [&](int at) { return length_from(cuts[at]); })];
    // A turn that cannot be answered anyway must not cost the memory of those before it.
    const int length = length_from(cut);
    require(length <= room, "the instructions and the last turn take {} tokens, expected at most {}", length, room);
    std::for_each(first, cut, [](const auto& item) { item->is_forgotten = true; });
    return prepare(options, items);
  }
  require(length_of(prompt) <= room, "the conversation takes {} tokens, expected at most {}", length_of(prompt), room);
  return prompt;
}

}  // namespace myna::voice
