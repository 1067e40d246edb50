#include <limits>
#include <map>
#include <utility>

#include "runtime/loaded_models.h"
#include "server/routes/generation.h"

namespace myna::server {
namespace {

void read_tools(const Fields& fields, ChatRequest& chat) {
  fields.forbid("functions", "use tools");
  chat.tool_choice.parallel = fields.flag("parallel_tool_calls").value_or(true);
  if (fields["tool_choice"].is_object()) {
    chat.tool_choice.name = fields.object("tool_choice").object("function").required_text("name");
  } else {
    const std::string choice = fields.choice("tool_choice", {"auto", "none", "required"});
    if (choice == "none") return;
    chat.tool_choice.required = choice == "required";
  }
  chat.tools = fields["tools"];
}

void read_reasoning(const Fields& fields, ChatRequest& chat) {
  chat.thinking = fields.object("chat_template_kwargs").flag("enable_thinking");
  chat.variables = fields["chat_template_kwargs"];
  if (const auto effort = fields.text("reasoning_effort")) {
    chat.thinking = *effort != "none";
    if (*chat.thinking) chat.variables["reasoning_effort"] = *effort;
  }
  const int budget = fields.integer("reasoning_budget", -1, std::numeric_limits<int>::max()).value_or(-1);
  if (budget >= 0) chat.reasoning_budget = budget;
}

ChatRequest chat_request(const Fields& fields, const LanguageModel& model) {
  for (const std::string& modality : fields.texts("modalities")) {
    if (modality != "text") fields.refuse("modalities", "text alone");
  }
  ChatRequest chat{.messages = fields["messages"],
                   .schema = answer_schema(fields),
                   .grammar = fields.text("grammar").value_or(""),
                   .generation = generation_options(fields, model, /*default_max_tokens=*/-1)};
  read_tools(fields, chat);
  read_reasoning(fields, chat);
  if (fields.flag("logprobs").value_or(false)) {
    chat.generation.top_log_probabilities = fields.integer("top_logprobs", 0, kMaxAlternatives).value_or(0);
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
  const Fields fields = Fields::of_json(request);
  if (!fields["messages"].is_array() || fields["messages"].empty()) {
    fields.refuse("messages", "an array of at least one message");
  }
  const auto model = api.runtime.language_model(fields.text("model").value_or(""));
  return respond_with_choices(api, request, fields, model, {model->chat.prepare(chat_request(fields, model->model))},
                              std::make_shared<ChatWriter>(model->model.tokenizer));
}

}  // namespace myna::server
