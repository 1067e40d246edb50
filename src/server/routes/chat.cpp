#include "server/routes/chat.h"

#include <algorithm>
#include <map>
#include <utility>

#include "server/request_options.h"
#include "server/routes/answer.h"
#include "server/routes/choices.h"
#include "server/routes/history.h"

namespace myna::server {
namespace {

void refuse_what_myna_lacks(const Field& fields) {
  for (const char* name : {"functions", "function_call"}) fields[name].forbid("use tools");
  if (fields["echo"].boolean_or(false)) fields["echo"].forbid("a reply holds only its new text");
  fields["audio"].forbid("use /v1/audio/speech or /v1/realtime");
  fields["moderation"].forbid("no moderation model is served");
  if (const Field search = fields["web_search_options"]) search.refuse_because("the server does not search the web");
  for (const std::string& modality : fields["modalities"].texts()) {
    if (modality != "text") fields["modalities"].refuse("text alone");
  }
  for (const Field& message : fields["messages"].elements(kMaxListed)) {
    message["function_call"].forbid("use tool_calls");
    message["audio"].forbid("send its transcript as content");
  }
}

// The tools are JSON already, and some clients send another vendor's object as `thinking`.
void read_chat_options(const Field& fields, ChatRequest& chat) {
  read_options(fields, bind_options(chat, kChatFields),
               std::to_array<Spelling>({{"tools"},
                                        {"tool_choice"},
                                        {"thinking"},
                                        {"reasoning_effort"},
                                        {"reasoning_budget", "reasoning_budget", {.means = ""}}}));
  const Field variables = fields["chat_template_kwargs"];
  if (const Field thinking = variables["enable_thinking"]) chat.thinking = thinking.boolean();
  if (variables) chat.variables.update(variables.json());
}

// Myna would continue the second. llama-server refuses, and its clients may count on that.
void refuse_two_prefills(const Field& messages) {
  const std::vector<Field> all = messages.elements(kMaxListed);
  const auto is_assistants = [](const Field& message) { return message["role"].json() == "assistant"; };
  if (all.size() >= 2 && is_assistants(all.back()) && is_assistants(all.rbegin()[1]))
    messages.refuse_because("at most one of the assistant's messages can come last");
}

// The chat API has {"function": {"name": ...}} where the Responses API has {"name": ...}.
const std::string& function_name(const Field& tool) {
  tool["type"].one_of_or_first({"function"});
  return (tool["function"] ? tool["function"] : tool)["name"].name();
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
    for (const auto& [id, name, arguments] : reply.tool_calls) {
      // A call without a name is more of the last one's arguments.
      Json call{{"index", name.empty() ? calls_sent->second - 1 : calls_sent->second++}};
      if (!name.empty()) call.update({{"id", id}, {"type", "function"}, {"function", {{"name", name}}}});
      call["function"]["arguments"] = arguments;
      delta["tool_calls"].push_back(std::move(call));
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

ChatRequest begin_chat(const Api& api, const Request& request, const Field& fields, const LoadedLanguageModel& model) {
  ChatRequest chat;
  read_answer(api, request, fields, model, chat);
  read_chat_options(fields, chat);
  return chat;
}

ToolChoice read_tool_choice(const Field& fields) {
  const Field given = fields["tool_choice"];
  ToolChoice choice;
  if (!given.json().is_object()) {
    choice = parse_tool_choice(given.one_of_or_first({"auto", "none", "required"})).value();
  } else if (given["type"].one_of_or_first({"function", "allowed_tools"}) == "function") {
    choice.name = function_name(given);
  } else {
    const Field allowed = given["allowed_tools"] ? given["allowed_tools"] : given;
    choice.required = allowed["mode"].one_of_or_first({"auto", "required"}) == "required";
    for (const Field& tool : allowed["tools"].elements(kMaxListed)) choice.allowed.push_back(function_name(tool));
    allowed["tools"].expect(!choice.required || !choice.allowed.empty(), "at least one tool");
    choice.none = choice.allowed.empty();
  }
  choice.parallel = fields["parallel_tool_calls"].boolean_or(true);
  return choice;
}

void read_effort(const Field& effort, ChatRequest& chat) {
  if (!effort) return;
  chat.thinking = effort.text() != "none";
  chat.reasoning_effort = effort.text();
}

void read_verbosity(const Field& verbosity, const LoadedLanguageModel& model, ChatRequest& chat) {
  const std::string level = verbosity.one_of_or_first({"medium", "low", "high"});
  if (level == "medium") return;
  const std::string wish = level == "low" ? "Keep your answers brief." : "Give thorough, detailed answers.";
  const std::string role = Field(chat.messages.front())["role"].text_or("");
  if (role != "system" && role != "developer") {
    std::string system = model.spec.chat_defaults.system;
    append_text(system, wish, "\n\n");
    chat.messages.insert(chat.messages.begin(), Json{{"role", "system"}, {"content", system}});
  } else if (Json& content = chat.messages.front()["content"]; content.is_array()) {
    content.push_back({{"type", "text"}, {"text", wish}});
  } else {
    content = Field(content, "messages[0].content").text_or("") + "\n\n" + wish;
  }
}

void read_log_probabilities(const Field& fields, ChatRequest& chat) {
  const int alternatives = fields["top_logprobs"].integer_or(0, 0, kMaxAlternatives);
  if (fields["logprobs"].boolean_or(false)) {
    chat.generation.top_log_probabilities = alternatives;
  } else if (alternatives > 0) {
    fields["top_logprobs"].refuse_because("it needs logprobs to be true");
  }
}

Json function_tool(const Field& tool, const Field& parameters) {
  parameters.expect(!parameters || parameters.json().is_object(), "a JSON Schema");
  if (const Field callers = tool["allowed_callers"]; callers && std::ranges::count(callers.texts(), "direct") == 0) {
    callers.refuse_because("the server runs no code, so only direct calls are supported");
  }
  Json function{{"name", tool["name"].name()}};
  if (tool["description"]) function["description"] = tool["description"].text();
  if (parameters) function["parameters"] = parameters.json();
  if (tool["strict"].boolean_or(false)) function["strict"] = true;
  return {{"type", "function"}, {"function", std::move(function)}};
}

ChatRequest read_chat(const Api& api, const Request& request, const Field& fields, const LoadedLanguageModel& model) {
  const Field messages = fields["messages"];
  messages.expect(messages.json().is_array() && !messages.json().empty(), "an array of at least one message");
  refuse_what_myna_lacks(fields);
  if (request.protocol == Protocol::llama_server) refuse_two_prefills(messages);
  ChatRequest chat = begin_chat(api, request, fields, model);
  chat.messages = messages.json();
  chat.tools = fields["tools"].json();
  chat.tool_choice = read_tool_choice(fields);
  read_effort(fields["reasoning_effort"], chat);
  read_verbosity(fields["verbosity"], model, chat);
  read_log_probabilities(fields, chat);
  chat.stream_calls = fields["stream"].boolean_or(false);
  return chat;
}

Response chat(const Api& api, const Request& request) {
  const Json body = parse_object(request.body);
  const Field fields(body);
  const auto model = api.runtime.language_model(fields["model"].text_or(""));
  const std::vector prompts{chat_prompt(request, *model, read_chat(api, request, fields, *model))};
  return respond_with_choices(api, request, fields, model, prompts,
                              std::make_shared<ChatWriter>(model->model.tokenizer));
}

}  // namespace myna::server
