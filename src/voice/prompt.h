#pragma once

#include <optional>
#include <string>

#include "llm/chat/chat.h"
#include "voice/item.h"

namespace myna::voice {

inline constexpr const char* kDefaultInstructions =
    "You are a voice assistant. Your words are spoken aloud, so answer in one or two short, plain sentences.";

// What to do when the items outgrow the context.
struct Forgetting {
  bool is_allowed = true;
  double kept_share = 0.6;         // Forgetting much at once lets the cached prefix serve many turns.
  std::optional<int> most_tokens;  // For the items, beside the instructions and tools. By default, all that fit.
};

struct PromptOptions {
  Generator* generator = nullptr;
  const Chat* chat = nullptr;
  const Tokenizer* tokenizer = nullptr;
  std::string instructions = kDefaultInstructions;
  ChatRequest request;  // All but its messages.
  Forgetting forgetting;
};

// In the shape that every chat template takes: one system message, then turns that alternate and end with the user's.
nlohmann::ordered_json chat_messages(const std::string& instructions, const Items& items);

// Marks the oldest turns as forgotten if a reply would have no room. Throws if even the last turn is too long.
ChatPrompt fit_prompt(const PromptOptions& options, const Items& items);

}  // namespace myna::voice
