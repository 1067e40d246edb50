#include "llm/chat/chat.h"

#include <utility>

#include "core/error.h"
#include "formats/client_json.h"
#include "llm/chat/prompt.h"
#include "llm/chat/reply_grammar.h"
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
  require(request.tools.is_array() || request.tools.is_null(), "expected an array of tools, found {}",
          request.tools.type_name());
  require(!request.tools.empty() || !demands_call(request.tool_choice),
          "a tool call is required, but there are no tools");
  require_in_range(request, kChatFields);
}

ChatOptions chat_options(const ChatRequest& request) {
  return {.add_generation_prompt = request.add_generation_prompt.value_or(true),
          .enable_thinking = request.thinking,
          .variables = &request.variables};
}

ReasoningOptions reasoning_options(const ChatRequest& request, const ReplyFormat& format, const Tokenizer& tokenizer) {
  if (format.reasoning_close.empty()) return {};
  return {.open = format.reasoning_open,
          .close = format.reasoning_close,
          .is_open = format.starts_in_reasoning,
          // Some templates ignore the wish not to think.
          .budget = request.thinking.value_or(true) ? request.reasoning_budget : 0,
          .close_tokens = tokenizer.encode(format.reasoning_close, {.parse_special = true})};
}

bool has_markers(const ReplyFormat& format) {
  return format.calls || !format.reasoning_close.empty() || !format.content_open.empty() ||
         !format.content_close.empty();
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
                         : parse_template(tokenizer_.chat_template(true), tokenizer_)) {}

std::string Chat::prompt_text(const ChatRequest& request) const {
  check(request);
  return chat_template(!request.tools.empty()).render(request.messages, request.tools, chat_options(request)).text;
}

ChatPrompt Chat::prepare(const ChatRequest& request, int context, const WarningSink&) const {
  check(request);
  const Json no_tools;
  const Json& tools = request.tools.empty() || request.tool_choice.none ? no_tools : request.tools;
  const ChatTemplate& chat_template = tools.is_null() ? plain_template_ : tool_template_;
  const jinja::Rendering rendering = chat_template.render(request.messages, tools, chat_options(request));

  ChatPrompt prompt{.tokens = encode_prompt(tokenizer_, rendering.text, context, rendering.user_ranges),
                    .options = request.generation,
                    .format = chat_template.reply_format(rendering.text, tools)};
  prompt.options.constraint = reply_grammar(prompt.format, request.tool_choice, answer_grammar(request, tokenizer_));
  prompt.options.constraint.reasoning = reasoning_options(request, prompt.format, tokenizer_);
  prompt.options.spell_control_tokens = has_markers(prompt.format);
  return prompt;
}

ChatTurn::ChatTurn(Generator& generator, const ChatPrompt& prompt)
    : ChatTurn(generator.start(prompt.tokens, prompt.options), prompt.format) {}

ChatTurn::ChatTurn(std::shared_ptr<Generation> generation, const ReplyFormat& format)
    : generation_(std::move(generation)), parser_(format) {}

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

std::string_view ChatTurn::finish_reason() const {
  const FinishReason reason = generation_->finish_reason();
  if (reason == FinishReason::max_tokens || reason == FinishReason::context_full) return "length";
  return has_calls_ ? "tool_calls" : "stop";
}

}  // namespace myna
