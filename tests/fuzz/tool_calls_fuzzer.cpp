// An input is TEMPLATE§REPLY§PARAMETERS. A template of one byte picks one of kCallTemplates, and the parameters of a
// tool may be left out. A reply that is a JSON array is rendered as a conversation too.

#include <random>

#include "call_templates.h"
#include "text/chat/chat_template.h"
#include "text/chat/reply_parser.h"
#include "text/grammar/grammar_matcher.h"
#include "text/utf8.h"
#include "text_checks.h"

namespace myna::fuzz {
namespace {

const Json& usual_tools() {
  static const Json tools = Json::parse(R"([{"function": {"name": "save", "parameters": {"type": "object",
      "properties": {"a": {"type": "string"}, "b": {"type": "integer"}, "c": {"$ref": "#/$defs/list"},
                     "d": {"anyOf": [{"enum": ["x", "it's", 1]}, {"type": "boolean"}]}},
      "$defs": {"list": {"type": "array", "items": {"properties": {"on": {"type": "string", "maxLength": 3}}}}}}}},
    {"function": {"name": "save_all"}}])");
  return tools;
}

struct KnownTemplate {
  explicit KnownTemplate(std::string_view source)
      : chat(source, "<s>", "</s>"),
        format(chat.reply_format("", usual_tools())),
        calls(tool_grammar(format, {.required = true}).gbnf),
        matcher(calls, no_tokens) {}

  ChatTemplate chat;
  ReplyFormat format;
  Grammar calls;
  TokenTrie no_tokens{{}};
  GrammarMatcher matcher;
};

KnownTemplate& known_template(unsigned char choice) {
  static std::array<std::optional<KnownTemplate>, kCallTemplates.size()> all;
  const std::size_t index = choice % all.size();
  if (!all[index]) all[index].emplace(kCallTemplates[index]);
  return *all[index];
}

// Ids are random where the model writes none.
Reply checked(Reply reply, const ReplyFormat& format) {
  check(is_valid_utf8(reply.reasoning) && is_valid_utf8(reply.content), "a delta never ends inside a character");
  for (ToolCall& call : reply.tool_calls) {
    check(is_valid_utf8(call.arguments), "a piece of arguments never ends inside a character");
    if (format.streams_calls && call.name.empty()) continue;
    check(call.name == "save" || call.name == "save_all", "a call names a known tool");
    check(!call.id.empty() && is_valid_utf8(call.id), "a call has an id");
    check(call.arguments.starts_with('{') && (format.streams_calls || Json::accept(call.arguments)),
          "a call's arguments are a JSON object");
    call.id.clear();
  }
  return reply;
}

Reply parse_cut_and_whole(const ReplyFormat& format, std::string_view text) {
  ReplyParser at_once(format);
  Reply whole = checked(at_once.push(text), format);
  whole += checked(at_once.finish(), format);
  std::minstd_rand random(text.size() + 1);
  const std::size_t longest = 1 + random() % 12;
  ReplyParser parser(format);
  Reply sum;
  while (!text.empty()) {
    const std::string_view piece = text.substr(0, 1 + random() % longest);
    sum += checked(parser.push(piece), format);
    text.remove_prefix(piece.size());
  }
  check((sum += checked(parser.finish(), format)) == whole, "a reply is the same however it is cut");
  return sum;
}

Reply parse_in_pieces(ReplyFormat format, std::string_view text) {
  Reply reply = parse_cut_and_whole(format, text);
  format.streams_calls = true;
  format.reasoning_format = ReasoningFormat::deepseek_legacy;
  Reply streamed = parse_cut_and_whole(format, text);
  std::erase_if(streamed.tool_calls, [](const ToolCall& call) { return !Json::accept(call.arguments); });
  check(streamed.tool_calls == reply.tool_calls, "streaming gives the same calls, and no others that are valid");
  return reply;
}

void render_if_conversation(const ChatTemplate& chat, std::string_view text, const Json& tools) {
  const std::optional<Json> messages = text.starts_with('[') ? parse_json(text) : std::nullopt;
  if (messages) succeeds([&] { check_user_ranges(chat.render(*messages, tools)); });
}

void try_known(KnownTemplate& known, std::string_view text) {
  const Reply reply = parse_in_pieces(known.format, text);
  if (known.matcher.can_end(known.matcher.advance(known.matcher.start(), text))) {
    check(!reply.tool_calls.empty() && reply.content.empty(), "what the grammar admits is read as calls");
  }
  ReplyFormat other = known.format;
  other.starts_in_reasoning = !other.reasoning_open.empty();
  if (text.size() % 2 == 0) other.calls = nullptr;
  parse_in_pieces(other, text);
  render_if_conversation(known.chat, text, usual_tools());
}

void try_any(const ChatTemplate& chat, std::string_view text, const Json& tools) {
  parse_in_pieces(chat.reply_format("", nullptr), text);
  ReplyFormat format;
  if (!succeeds([&] { format = chat.reply_format("", tools); })) return;
  parse_in_pieces(format, text);
  succeeds([&] { compile_written(tool_grammar(format, {.required = text.size() % 2 == 1}).gbnf); });
}

}  // namespace

void try_input(std::string_view input) {
  const std::string_view source = take_part(input), text = take_part(input);
  if (source.empty()) return;
  const std::optional<Json> parameters = input.empty() ? std::nullopt : parse_json(input);
  if (source.size() == 1 && !parameters) return try_known(known_template(source[0]), text);

  Json tools = usual_tools();
  if (parameters) tools[0]["function"]["parameters"] = *parameters;
  if (source.size() == 1) {
    render_if_conversation(known_template(source[0]).chat, text, tools);
    return try_any(known_template(source[0]).chat, text, tools);
  }
  std::optional<ChatTemplate> chat;
  if (succeeds([&] { chat.emplace(source, "<s>", "</s>"); })) try_any(*chat, text, tools);
}

}  // namespace myna::fuzz
