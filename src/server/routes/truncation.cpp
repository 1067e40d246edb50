#include "server/routes/truncation.h"

#include <fmt/format.h>

#include <algorithm>
#include <vector>

#include "llm/chat/prompt.h"
#include "server/routes/generation.h"

namespace myna::server {
namespace {

// A turn begins with a message of the user's, so that no call is parted from its result. The first is not listed.
std::vector<std::size_t> later_turns(const Json& messages) {
  std::vector<std::size_t> starts;
  for (std::size_t i = 0; i < messages.size(); ++i) {
    if (messages[i].at("role") == "user") starts.push_back(i);
  }
  if (!starts.empty()) starts.erase(starts.begin());
  return starts;
}

Json from_turn(const Json& messages, std::size_t start) {
  Json kept = Json::array();
  for (std::size_t i = 0; i < messages.size(); ++i) {
    if (i >= start || messages[i].at("role") == "system") kept.push_back(messages[i]);
  }
  return kept;
}

bool fits(const Request& request, const LoadedLanguageModel& model, const ChatRequest& chat, int context) {
  try {
    const auto turn = turn_to_tokenize(request);
    model.chat().prepare(with_model_defaults(model, chat), context - room_for_answer(chat.generation, context) + 1);
    return true;
  } catch (const PromptTooLong&) {
    return false;
  }
}

ChatPrompt prompt_within(const Request& request, const LoadedLanguageModel& model, const ChatRequest& chat,
                         int context) {
  ChatPrompt prompt = chat_prompt(request, model, chat);
  require_room(prompt.tokens.size(), context);
  return prompt;
}

}  // namespace

int room_for_answer(const GenerationOptions& options, int context) {
  return std::max(1, std::min(options.max_tokens, context / 8));
}

ChatPrompt truncated_prompt(const Request& request, const LoadedLanguageModel& model, const ChatRequest& chat,
                            int context) {
  const std::vector<std::size_t> starts = later_turns(chat.messages);
  if (starts.empty() || fits(request, model, chat, context)) return prompt_within(request, model, chat, context);

  ChatRequest shorter = chat;
  const auto is_too_long = [&](std::size_t start) {
    shorter.messages = from_turn(chat.messages, start);
    return !fits(request, model, shorter, context);
  };
  shorter.messages = from_turn(chat.messages, *std::partition_point(starts.begin(), starts.end() - 1, is_too_long));
  request.warning_sink()(fmt::format("the {} earliest messages were left out, to fit the context of {} tokens",
                                     chat.messages.size() - shorter.messages.size(), context));
  return prompt_within(request, model, shorter, context);
}

std::size_t count_prompt_tokens(const Request& request, const LoadedLanguageModel& model, const ChatRequest& chat) {
  constexpr int kMostCounted = 1 << 20;
  const auto turn = turn_to_tokenize(request);
  return model.chat().prepare(with_model_defaults(model, chat), std::max(model.context, kMostCounted)).tokens.size();
}

}  // namespace myna::server
