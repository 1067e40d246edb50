#include <limits>
#include <map>
#include <utility>

#include "runtime/loaded_models.h"
#include "server/request_options.h"
#include "server/routes/answer.h"
#include "server/routes/choices.h"

namespace myna::server {
namespace {

// The tools are JSON already, and some clients send another vendor's object as `thinking`.
void read_conversation(const Field& fields, ChatRequest& chat) {
  fields["functions"].forbid("use tools");
  read_options(
      fields, bind_options(chat, kChatFields),
      std::to_array<Spelling>(
          {{"tools"}, {"tool_choice"}, {"thinking"}, {"reasoning_budget", "reasoning_budget", {.means = ""}}}));
  chat.tools = fields["tools"].json();
  if (const Field choice = fields["tool_choice"]; choice.json().is_object()) {
    chat.tool_choice.name = choice["function"]["name"].text();
  } else {
    chat.tool_choice = parse_tool_choice(choice.one_of_or_first({"auto", "none", "required"})).value();
  }
  chat.tool_choice.parallel = fields["parallel_tool_calls"].boolean_or(true);

  const Field variables = fields["chat_template_kwargs"];
  if (const Field thinking = variables["enable_thinking"]) chat.thinking = thinking.boolean();
  chat.variables = variables.json();
  if (const Field effort = fields["reasoning_effort"]) {
    chat.thinking = effort.text() != "none";
    if (*chat.thinking) chat.variables["reasoning_effort"] = effort.text();
  }
}

ChatRequest chat_request(const Request& request, const Field& fields, const LanguageModel& model) {
  for (const std::string& modality : fields["modalities"].texts()) {
    if (modality != "text") fields["modalities"].refuse("text alone");
  }
  ChatRequest chat{.messages = fields["messages"].json()};
  read_answer(request, fields, model, chat);
  read_conversation(fields, chat);
  if (fields["logprobs"].boolean_or(false)) {
    chat.generation.top_log_probabilities = fields["top_logprobs"].integer_or(0, 0, kMaxAlternatives);
  }
  return chat;
}

class ChatWriter final : public ChoiceWriter {
 public:
  explicit ChatWriter(Tokenizer tokenizer) : tokenizer_(std::move(tokenizer)) {}

  const char* id_prefix() const override { return "chatcmpl-"; }
  const char* object(bool is_streamed) const override {
    return is_streamed ? "chat.completion.chunk" : "chat.completion";
  }

  Json piece(const GenerationUpdate& update) override {
    const Reply& reply = update.delta.reply;
    const auto [calls_sent, is_first] = calls_sent_.try_emplace(update.index, 0);
    Json delta = is_first ? Json{{"role", "assistant"}, {"content", ""}} : Json::object();
    if (!reply.reasoning.empty()) delta["reasoning_content"] = reply.reasoning;
    if (!reply.content.empty()) delta["content"] = reply.content;
    if (!reply.tool_calls.empty()) {
      delta["tool_calls"] = assistant_message(reply)["tool_calls"];
      for (Json& call : delta["tool_calls"]) call["index"] = calls_sent->second++;
    }
    return {{"delta", delta}, {"logprobs", log_probabilities(update.delta.tokens)}};
  }

  Json whole(const GenerationUpdate& update) override {
    return {{"message", assistant_message(update.delta.reply)}, {"logprobs", log_probabilities(update.delta.tokens)}};
  }

 private:
  Json log_probabilities(std::span<const GeneratedToken> tokens) const {
    if (tokens.empty()) return nullptr;
    return {{"content", token_log_probabilities(tokenizer_, tokens)}};
  }

  Tokenizer tokenizer_;
  std::map<int, int> calls_sent_;  // By choice.
};

}  // namespace

Response chat(const Api& api, const Request& request) {
  const Json body = parse_object(request.body);
  const Field fields(body);
  const Field messages = fields["messages"];
  messages.expect(messages.json().is_array() && !messages.json().empty(), "an array of at least one message");
  const auto model = api.runtime.language_model(fields["model"].text_or(""));
  const std::vector prompts{chat_prompt(request, *model, chat_request(request, fields, model->model))};
  return respond_with_choices(api, request, fields, model, prompts,
                              std::make_shared<ChatWriter>(model->model.tokenizer));
}

}  // namespace myna::server
