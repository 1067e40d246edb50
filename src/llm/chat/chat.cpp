#include "llm/chat/chat.h"

#include <algorithm>
#include <utility>

#include "core/error.h"
#include "formats/client_json.h"
#include "llm/chat/prompt.h"
#include "llm/chat/reply_grammar.h"
#include "text/chat/conversation.h"
#include "text/chat/tool_schemas.h"
#include "text/grammar/grammar.h"
#include "text/schema/json_schema.h"

namespace myna {
namespace {

using Json = nlohmann::ordered_json;

ChatTemplate parse_template(std::string_view source, const Tokenizer& tokenizer) {
  const auto spelling = [&](std::optional<int> id) { return id ? tokenizer.pieces()[*id] : ""; };
  return {source, spelling(tokenizer.bos()), spelling(tokenizer.eos())};
}

void check(const ChatRequest& request) {
  require(request.messages.is_array() && !request.messages.empty(), "expected an array of at least one message");
  chat::require_shallow(request.messages);
  require(request.tools.is_array() || request.tools.is_null(), "expected an array of tools, found {}",
          request.tools.type_name());
  require(!request.tools.empty() || !demands_call(request.tool_choice),
          "a tool call is required, but there are no tools");
  require_in_range(request, kChatFields);
}

bool continues_last_message(const ChatRequest& request) {
  const Json& last = request.messages.back();
  const bool is_assistants = last.is_object() && last.value("role", Json()) == "assistant";
  const bool has_calls = is_assistants && !last.value("tool_calls", Json()).empty();
  if (request.continue_final_message == true) {
    require(request.add_generation_prompt != true,
            "add_generation_prompt and continue_final_message cannot both be true");
    require(is_assistants && !has_calls,
            "only a last message of the assistant's, without tool calls, can be continued");
  }
  // A template needs something to answer, so a lone message is not continued.
  return is_assistants && !has_calls && request.messages.size() > 1 &&
         request.continue_final_message.value_or(request.add_generation_prompt != true);
}

std::optional<bool> wants_thinking(const ChatRequest& request) {
  if (request.thinking || request.reasoning_effort.empty()) return request.thinking;
  return request.reasoning_effort != "none";
}

struct RenderedChat {
  jinja::Rendering prompt;
  ReplyFormat format;
  std::string begun_answer;  // What the prompt holds of the answer.
};

// The prompt shows the request's tools, but the format has only the calls of `callable`.
RenderedChat render(const ChatTemplate& chat_template, const ChatRequest& request, const Json& callable) {
  const bool continues = continues_last_message(request);
  // A message is continued from the template's own generation prompt, which may differ from how it ends a past turn.
  const Json earlier = continues ? Json(request.messages.begin(), request.messages.end() - 1) : Json();
  RenderedChat chat;
  chat.prompt =
      chat_template.render(continues ? earlier : request.messages, request.tools,
                           {.add_generation_prompt = continues || request.add_generation_prompt.value_or(true),
                            .enable_thinking = wants_thinking(request),
                            .variables = &request.variables,
                            .reasoning_effort = request.reasoning_effort});
  chat.format = chat_template.reply_format(chat.prompt.text, callable);
  if (continues) chat.begun_answer = chat_template.begin_reply(request.messages.back(), chat.prompt, chat.format);
  return chat;
}

// Whatever the model writes, only the tools that the choice allows are read as called.
void keep_allowed_tools(ReplyFormat& format, const ToolChoice& choice) {
  if (!format.tools || (!choice.none && choice.allowed.empty())) return;
  Json allowed = Json::array();
  for (const Json& tool : *format.tools) {
    if (choice.allows(chat::tool_name(tool))) allowed.push_back(tool);
  }
  format.tools = std::make_shared<const Json>(std::move(allowed));
}

std::vector<int> tokens_of_templates(const Tokenizer& tokenizer, const ChatTemplate& plain, const ChatTemplate& tools) {
  std::vector<int> ids = tokenizer.encode(plain.specimen() + (plain.source() == tools.source() ? "" : tools.specimen()),
                                          {.parse_special = true});
  std::ranges::sort(ids);
  ids.erase(std::ranges::unique(ids).begin(), ids.end());
  return ids;
}

ReasoningOptions reasoning_options(const ChatRequest& request, const ReplyFormat& format, const Tokenizer& tokenizer) {
  if (format.reasoning_close.empty()) return {};
  return {.open = format.reasoning_open,
          .close = format.reasoning_close,
          .is_open = format.starts_in_reasoning,
          // Some templates ignore the wish not to think.
          .budget = wants_thinking(request).value_or(true) ? request.reasoning_budget : 0,
          .close_tokens = tokenizer.encode(format.reasoning_close, {.parse_special = true})};
}

bool has_markers(const ReplyFormat& format) {
  return format.calls || !format.reasoning_close.empty() || !format.content_open.empty() ||
         !format.content_close.empty() || !format.turn_close.empty();
}

}  // namespace

std::optional<Json> parse_json_option(std::string_view text) {
  return std::optional<Json>(std::in_place, parse_client_json(text));
}

std::optional<ToolChoice> parse_tool_choice(std::string_view text) {
  if (text.empty()) return std::nullopt;
  if (text == "auto" || text == "none") return ToolChoice{.none = text == "none"};
  return ToolChoice{.required = true, .name = text == "required" ? "" : std::string(text)};
}

std::string answer_grammar(const ChatRequest& request, const Tokenizer& tokenizer) {
  require(request.schema.is_null() || request.grammar.empty(), "expected a schema or a grammar, found both");
  if (!request.schema.is_null()) return json_schema_to_gbnf(request.schema);
  if (request.grammar.empty()) return {};
  // It is parsed before it joins other rules, so that errors give the author's own lines and names.
  const Grammar checked(request.grammar, "root", tokenizer.pieces());
  return request.grammar;
}

Chat::Chat(Tokenizer tokenizer, std::string_view jinja)
    : tokenizer_(std::move(tokenizer)),
      plain_template_(parse_template(jinja.empty() ? tokenizer_.chat_template(false) : jinja, tokenizer_)),
      tool_template_(!jinja.empty() || tokenizer_.chat_template(true) == tokenizer_.chat_template(false)
                         ? plain_template_
                         : parse_template(tokenizer_.chat_template(true), tokenizer_)),
      template_tokens_(tokens_of_templates(tokenizer_, plain_template_, tool_template_)) {}

std::string Chat::prompt_text(const ChatRequest& request) const {
  check(request);
  return render(chat_template(!request.tools.empty()), request, Json()).prompt.text;
}

int Chat::prompt_length(const ChatRequest& request, int context) const {
  check(request);
  const jinja::Rendering prompt = render(chat_template(!request.tools.empty()), request, Json()).prompt;
  try {
    return static_cast<int>(
        encode_prompt(tokenizer_, prompt.text, context, {prompt.user_ranges, template_tokens_}).size());
  } catch (const PromptTooLong&) {
    return context;
  }
}

ChatPrompt Chat::prepare(const ChatRequest& request, int context, const WarningSink& warn) const {
  check(request);
  const ToolChoice& choice = request.tool_choice;
  const ChatTemplate& chosen = chat_template(!request.tools.empty());
  const Json no_tools;
  RenderedChat chat =
      render(chosen, request, choice.none && !chosen.abilities().can_call_tools ? no_tools : request.tools);

  ChatPrompt prompt{
      .tokens = encode_prompt(tokenizer_, chat.prompt.text, context, {chat.prompt.user_ranges, template_tokens_}),
      .options = request.generation,
      .format = std::move(chat.format)};
  const std::string answer = answer_grammar(request, tokenizer_);
  prompt.options.constraint = reply_grammar(prompt.format, choice, answer, warn);
  if (!answer.empty() && !demands_call(choice)) prompt.options.constraint.written = std::move(chat.begun_answer);
  keep_allowed_tools(prompt.format, choice);
  prompt.format.streams_calls = request.stream_calls;
  prompt.format.reasoning_format = request.reasoning_format;
  prompt.options.constraint.reasoning = reasoning_options(request, prompt.format, tokenizer_);
  prompt.options.spell_control_tokens = has_markers(prompt.format);
  if (!prompt.format.next_turn.empty()) prompt.options.stop.push_back(prompt.format.next_turn);
  return prompt;
}

ChatTurn::ChatTurn(Generator& generator, const ChatPrompt& prompt)
    : ChatTurn(generator.start(prompt.tokens, prompt.options), prompt.format) {}

ChatTurn::ChatTurn(std::shared_ptr<Generation> generation, const ReplyFormat& format)
    : generation_(std::move(generation)), parser_(format), next_turn_(format.next_turn) {}

ChatDelta ChatTurn::take_delta() {
  if (done_) return {};
  GenerationOutput output = generation_->take_output();
  ChatDelta delta{.reply = parser_.push(output.text), .tokens = std::move(output.tokens)};
  done_ = generation_->done();
  if (done_) delta.reply += parser_.finish();
  has_calls_ |= !delta.reply.tool_calls.empty();
  return delta;
}

Json assistant_message(const Reply& reply) {
  const bool only_calls = reply.content.empty() && !reply.tool_calls.empty();
  Json message{{"role", "assistant"}, {"content", only_calls ? Json() : Json(reply.content)}};
  if (!reply.reasoning.empty()) message["reasoning_content"] = reply.reasoning;
  for (const auto& [id, name, arguments] : reply.tool_calls) {
    message["tool_calls"].push_back(
        {{"id", id}, {"type", "function"}, {"function", {{"name", name}, {"arguments", arguments}}}});
  }
  return message;
}

FinishReason ChatTurn::cause() const {
  const bool has_met_next_turn = !next_turn_.empty() && generation_->stop_string() == next_turn_;
  return has_met_next_turn ? FinishReason::end_token : generation_->finish_reason();
}

std::string_view ChatTurn::stop_string() const {
  return cause() == FinishReason::stop_string ? generation_->stop_string() : "";
}

std::string_view ChatTurn::finish_reason() const {
  const FinishReason reason = generation_->finish_reason();
  if (reason == FinishReason::max_tokens || reason == FinishReason::context_full) return "length";
  return has_calls_ ? "tool_calls" : "stop";
}

}  // namespace myna
