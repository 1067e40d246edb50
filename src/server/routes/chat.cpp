#include <limits>
#include <map>
#include <utility>

#include "runtime/loaded_models.h"
#include "server/routes/generation.h"

namespace myna::server {
namespace {

void read_tools(const Field& fields, ChatRequest& chat) {
  fields["functions"].forbid("use tools");
  chat.tool_choice.parallel = fields["parallel_tool_calls"].boolean_or(true);
  if (fields["tool_choice"].json().is_object()) {
    chat.tool_choice.name = fields["tool_choice"]["function"]["name"].text();
  } else {
    const std::string choice = fields["tool_choice"].one_of_or_first({"auto", "none", "required"});
    if (choice == "none") return;
    chat.tool_choice.required = choice == "required";
  }
  chat.tools = fields["tools"].json();
}

void read_reasoning(const Field& fields, ChatRequest& chat) {
  const Field variables = fields["chat_template_kwargs"];
  if (const Field thinking = variables["enable_thinking"]) chat.thinking = thinking.boolean();
  chat.variables = variables.json();
  if (const Field effort = fields["reasoning_effort"]) {
    chat.thinking = effort.text() != "none";
    if (*chat.thinking) chat.variables["reasoning_effort"] = effort.text();
  }
  const int budget = fields["reasoning_budget"].integer_or(-1, -1, std::numeric_limits<int>::max());
  if (budget >= 0) chat.reasoning_budget = budget;
}

ChatRequest chat_request(const Field& fields, const LanguageModel& model) {
  for (const std::string& modality : fields["modalities"].texts()) {
    if (modality != "text") fields["modalities"].refuse("text alone");
  }
  ChatRequest chat{.messages = fields["messages"].json(),
                   .schema = answer_schema(fields),
                   .grammar = fields["grammar"].text_or(""),
                   .generation = generation_options(fields, model, /*default_max_tokens=*/-1)};
  read_tools(fields, chat);
  read_reasoning(fields, chat);
  if (fields["logprobs"].boolean_or(false)) {
    chat.generation.top_log_probabilities = fields["top_logprobs"].integer_or(0, 0, kMaxAlternatives);
  }
  return chat;
}

Json call_json(const ToolCall& call) {
  return {{"id", call.id}, {"type", "function"}, {"function", {{"name", call.name}, {"arguments", call.arguments}}}};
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
    for (const ToolCall& call : reply.tool_calls) {
      delta["tool_calls"].emplace_back(call_json(call))["index"] = calls_sent->second++;
    }
    return {{"delta", delta}, {"logprobs", log_probabilities(update.delta.tokens)}};
  }

  Json whole(const GenerationUpdate& update) override {
    const Reply& reply = update.delta.reply;
    const bool only_calls = reply.content.empty() && !reply.tool_calls.empty();
    Json message{{"role", "assistant"}, {"content", only_calls ? Json() : Json(reply.content)}};
    if (!reply.reasoning.empty()) message["reasoning_content"] = reply.reasoning;
    for (const ToolCall& call : reply.tool_calls) message["tool_calls"].push_back(call_json(call));
    return {{"message", message}, {"logprobs", log_probabilities(update.delta.tokens)}};
  }

 private:
  Json token_json(int id, float log_probability) const {
    const std::string_view text = token_text(tokenizer_, id);
    return {{"token", text},
            {"logprob", json_safe(log_probability)},
            {"bytes", std::vector<unsigned char>(text.begin(), text.end())}};
  }

  Json log_probabilities(std::span<const GeneratedToken> tokens) const {
    if (tokens.empty()) return nullptr;
    Json content;
    for (const GeneratedToken& token : tokens) {
      Json top = Json::array();
      for (const auto& [id, log_probability] : token.top) top.push_back(token_json(id, log_probability));
      content.emplace_back(token_json(token.id, token.log_probability))["top_logprobs"] = std::move(top);
    }
    return {{"content", std::move(content)}};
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
  auto turn = turn_to_tokenize(request);
  const std::vector<ChatPrompt> prompts{model->chat.prepare(chat_request(fields, model->model))};
  turn = {};
  return respond_with_choices(api, request, fields, model, prompts,
                              std::make_shared<ChatWriter>(model->model.tokenizer));
}

}  // namespace myna::server
