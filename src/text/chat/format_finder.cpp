#include "text/chat/format_finder.h"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "text/chat/call_syntax.h"
#include "text/chat/markers.h"

namespace myna::chat {
namespace {

using Text = std::string_view;

constexpr std::size_t max_header_bytes = 256;
constexpr std::size_t max_calls_bytes = 4096;  // Of the probe's calls. Their grammar grows with the square of it.
constexpr Text arguments_mark = "\6";          // Stands for all of a call's arguments.

std::string slot(char byte) { return {byte}; }
Text drop_end(Text text, std::size_t size) { return text.substr(0, text.size() - size); }

// Whether two markers share a word, as <think> and </think>, or <|START_TEXT|> and <|END_TEXT|>, do.
bool are_partners(Text open, Text close) {
  const std::string words = replace_all(open.substr(1), "_", " ");
  return open != close &&
         std::ranges::any_of(split_atoms(words), [&](Text word) { return word.size() > 3 && contains(close, word); });
}

// Puts slots where the probes' names and ids are, and where the template counts calls or names a type.
std::string to_pattern(Text text) {
  std::string marked(text);
  for (const Text name : {probe::name, probe::other_name})
    marked = replace_all(marked, name, slot(CallSyntax::name_slot));
  for (const Text id : {probe::id, probe::other_id}) marked = replace_all(marked, id, slot(CallSyntax::id_slot));
  std::string pattern;
  for (const Text atom : split_atoms(marked)) {
    pattern += atom == "0" || atom == "1" || atom == "2" ? slot(CallSyntax::number_slot) : std::string(atom);
  }
  return pattern;
}

// Replaces each JSON object that holds the probe's key by `arguments_mark`.
std::string mark_json_arguments(std::string text) {
  const std::string key = fmt::format("\"{}\"", probe::key);
  for (std::size_t at = 0; (at = text.find(key)) != Text::npos;) {
    const std::size_t open = text.rfind('{', at), close = text.find('}', at);
    if (open == Text::npos || close == Text::npos || !Json::accept(text.substr(open, close + 1 - open))) break;
    text.replace(open, close + 1 - open, arguments_mark);
  }
  return text;
}

// gpt-oss's models write a call's recipient after the channel, where their template writes it before.
void add_harmony_variants(CallSyntax& syntax, Text message_break) {
  const std::string recipient = "to=functions." + slot(CallSyntax::name_slot);
  for (const Text rest : {" <|constrain|>json", "<|constrain|>json", " json", "", "<|channel|>commentary",
                          "<|channel|>commentary <|constrain|>json"}) {
    syntax.openings.push_back(fmt::format("{}{}<|message|>", recipient, rest));
  }
  // They also call from the channel that is meant for reasoning.
  for (const Text rest : {" <|constrain|>json", " code", ""})
    syntax.openings.push_back(fmt::format("<|channel|>analysis {}{}<|message|>", recipient, rest));
  syntax.lead_in = "<|channel|>commentary ";
  syntax.remark_open = "<|channel|>commentary<|message|>";
  syntax.remark_close = message_break;
}

// What follows the user's question: the generation prompt if `reply` is null.
std::string render_turn(const Prompter& prompter, const Dialect& dialect, const Json& reply) {
  const Json replies = reply.is_null() ? Json::array() : Json::array({reply});
  const ChatOptions options = {.add_generation_prompt = reply.is_null(), .enable_thinking = true};
  return std::string(after(probe::render(prompter, dialect, replies, options), probe::question));
}

// The end of the generation prompt, without reasoning markers.
std::string find_header(const Prompter& prompter, const Dialect& dialect, const ReplyFormat& format) {
  const std::string prompt = render_turn(prompter, dialect, {});
  const Text header = without_reasoning_markers(prompt, format);
  return std::string(header.substr(header.size() - std::min(header.size(), max_header_bytes)));
}

Text after_header(Text turn, Text header) {
  // Some templates put more before a new turn than before a past one.
  while (!contains(turn, header)) header.remove_prefix(split_atoms(header).front().size());
  return after(turn, header);
}

std::string string_field(const CallSyntax::Fields& fields, Text key, Text value) {
  return replace_all(fields.string.open + std::string(value) + fields.string.close, slot(CallSyntax::key_slot), key);
}

class FormatFinder {
 public:
  FormatFinder(const Prompter& prompter, const Dialect& dialect, Text source)
      : prompter_(prompter), dialect_(dialect), source_(source) {}

  ReplyFormat find() {
    if (!find_rendered_reasoning()) find_mentioned_reasoning();
    header_ = find_header(prompter_, dialect_, format_);
    const std::string answer = reply_to(probe::message("assistant", probe::answer));
    answer_end_ = strip_end(after(answer, probe::answer));
    if (contains(answer, probe::answer)) find_content_markers(before(answer, probe::answer));
    if (auto syntax = find_calls()) format_.calls = std::make_shared<const CallSyntax>(std::move(*syntax));
    find_turn_close();
    find_unmarked_turns();
    return format_;
  }

 private:
  std::string render(const Json& reply) const { return render_turn(prompter_, dialect_, reply); }

  // What the model itself would write for `reply`, with no reasoning, and then the end of the turn.
  std::string reply_to(const Json& reply) const {
    const std::string text = render(reply);
    Text rest = strip_start(after_header(text, header_));
    for (const Text marker : {Text(format_.reasoning_open), Text(format_.reasoning_close)}) {
      if (rest.starts_with(marker)) rest = strip_start(rest.substr(marker.size()));
    }
    return std::string(rest);
  }

  bool find_rendered_reasoning() {
    for (Json reply : {probe::message("assistant", probe::answer), probe::calls(1, {{probe::key, probe::value}})}) {
      const std::string plain = render(reply);
      reply["reasoning_content"] = probe::reasoning;
      const std::string text = render(reply);
      if (!contains(text, probe::reasoning)) continue;
      const Text head = before(text, probe::reasoning), tail = after(text, probe::reasoning);
      const auto opens = find_markers(head), closes = find_markers(tail);
      if (!opens.empty() && !closes.empty() && are_partners(opens.back(), closes.front())) {
        format_.reasoning_open = strip(head.substr(opens.back().data() - head.data()));
        format_.reasoning_close = closes.front();
        return true;
      }
      if (contains(tail, probe::answer))
        return compare_reasoning(head, before(tail, probe::answer), before(plain, probe::answer));
    }
    return false;
  }

  // An answer follows  `head` REASONING `middle`,  or else `plain_head`.
  bool compare_reasoning(Text head, Text middle, Text plain_head) {
    const std::string prompt = render({});
    const std::size_t shared = std::min(common_prefix(head, plain_head).size(), common_prefix(head, prompt).size());
    const Text content_open = strip(plain_head.substr(shared));
    Text open = strip(head.substr(shared)), close = strip(middle);
    if (open.empty()) open = strip(Text(prompt).substr(shared));
    if (close != content_open && close.ends_with(content_open)) close = strip(drop_end(close, content_open.size()));
    if (open.empty() || close.empty()) return false;
    format_.reasoning_open = open;
    format_.reasoning_close = close;
    return true;
  }

  // A template that drops past reasoning still spells a marker of it, to cut at or to open a reply with.
  void find_mentioned_reasoning() {
    constexpr Text granite_open = "Here is my thought process:", granite_close = "Here is my response:";
    if (contains(source_, granite_open) && contains(source_, granite_close)) {
      format_.reasoning_open = granite_open;
      format_.reasoning_close = granite_close;
    }
    for (const Text marker : find_markers(source_)) {
      const Text word = drop_end(marker.substr(marker[1] == '/' ? 2 : 1), 1);
      if (word != "think" && word != "THINK" && word != "thinking" && !word.ends_with(":think")) continue;
      format_.reasoning_open = fmt::format("{}{}{}", marker.front(), word, marker.back());
      format_.reasoning_close = fmt::format("{}/{}{}", marker.front(), word, marker.back());
      return;
    }
  }

  void find_content_markers(Text open) {
    if (strip(open).empty()) return;
    format_.content_open = find_markers(open).empty() ? open : strip(open);
    if (format_.content_open == "<|channel|>final<|message|>") {
      for (const Text type : {" <|constrain|>json", " <|constrain|>JSON", "<|constrain|>json", " json"})
        format_.other_content_opens.push_back(fmt::format("<|channel|>final{}<|message|>", type));
    }
    const auto opens = find_markers(open), closes = find_markers(answer_end_);
    if (!opens.empty() && !closes.empty() && are_partners(opens.back(), closes.front()))
      format_.content_close = closes.front();
  }

  // A marker after the answer is not the token that ends the reply if it closes a tag around the whole turn, or if
  // calls begin with it too.
  void find_turn_close() {
    const auto closes = find_markers(after(answer_end_, format_.content_close));
    if (closes.empty()) return;
    const bool closes_tag =
        closes.size() > 1 && !format_.content_close.empty() && are_partners(format_.content_close, closes[0]);
    if (closes_tag || (format_.calls && format_.calls->openings[0].starts_with(closes[0])))
      format_.turn_close = closes[0];
  }

  // Turns such as "User: Hi\n\nAssistant: Hello" have no token to end them, and a space before their text.
  void find_unmarked_turns() {
    const Json turns = {probe::message("assistant", probe::answer), probe::message("user", probe::value)};
    const std::string text = probe::render(prompter_, dialect_, turns);
    if (!contains(after(text, probe::answer), probe::value)) return;
    const std::string prompt = probe::render(prompter_, dialect_, Json::array(), {});
    format_.starts_with_space = before(text, probe::answer).ends_with(' ') && strip_end(prompt) == prompt;
    const Text gap = strip_end(before(after(text, probe::answer), probe::value));
    const bool has_eos = !prompter_.eos.empty() && contains(gap, prompter_.eos);
    if (gap.starts_with('\n') && gap.size() <= max_header_bytes && find_markers(gap).empty() && !has_eos)
      format_.next_turn = gap;
  }

  // The pattern of a reply with `count` calls, without the end of the turn.
  std::string render_calls(int count, const Json& arguments) const {
    const std::string reply = reply_to(probe::calls(count, arguments));
    Text text = strip_end(reply);
    const Text ending = common_suffix(text, answer_end_);
    if (!ending.empty()) {
      text = drop_end(text, ending.size());
    } else if (!answer_end_.empty() && !text.empty() && is_marker(split_atoms(text).back())) {
      text = drop_end(text, split_atoms(text).back().size());  // A turn with calls has an end of its own.
    }
    if (!prompter_.eos.empty() && text.ends_with(prompter_.eos)) text = drop_end(text, prompter_.eos.size());
    return text.size() <= max_calls_bytes ? to_pattern(strip_end(text)) : "";
  }

  std::optional<CallSyntax> find_calls() {
    CallSyntax syntax;
    std::string text =
        mark_json_arguments(render_calls(dialect_.has_parallel_calls ? 2 : 1, {{probe::key, probe::value}}));
    if (!contains(text, arguments_mark)) {
      syntax.fields = find_fields();
      if (!syntax.fields) return {};
      text = replace_all(text, string_field(*syntax.fields, probe::key, probe::value), arguments_mark);
    }
    const std::string empty_answer = format_.content_open + format_.content_close;
    syntax.follows_answer = !format_.content_close.empty() && text.starts_with(empty_answer);
    if (syntax.follows_answer) text.erase(0, empty_answer.size());
    if (!contains(text, arguments_mark) || contains(text, probe::key)) return {};

    const Text opening = before(text, arguments_mark), rest = after(text, arguments_mark);
    const Text between = before(rest, arguments_mark),
               last = dialect_.has_parallel_calls ? after(rest, arguments_mark) : rest;
    syntax.openings = {std::string(opening)};
    syntax.close = strip_end(common_prefix(last, between));
    syntax.next = between.substr(syntax.close.size());
    syntax.end = last.substr(syntax.close.size());
    if (opening.empty() || !contains(syntax.openings[0] + syntax.close, slot(CallSyntax::name_slot))) return {};
    add_variants(syntax);
    return syntax;
  }

  // Compares  HEAD key MIDDLE value BETWEEN key MIDDLE value TAIL  for strings and for a number.
  std::optional<CallSyntax::Fields> find_fields() const {
    constexpr int number = 73519;
    const std::string strings = render_calls(1, {{probe::key, probe::value}, {probe::other_key, probe::value}});
    if (!contains(strings, probe::key) || !contains(strings, probe::other_key)) return {};
    CallSyntax::Fields fields = {.sorted = strings.find(probe::other_key) < strings.find(probe::key)};
    const char *first = fields.sorted ? probe::other_key : probe::key,
               *second = fields.sorted ? probe::key : probe::other_key;

    const auto read_field = [&](Text text, Text value, CallSyntax::Field& field) {
      const Text rest = after(text, value), between = before(rest, second), tail = after(rest, value);
      Text close = strip_end(common_prefix(between, tail));
      if (contains(between, first)) {  // The close repeats the key, as XML's does.
        const std::size_t through_key = between.find(first) + Text(first).size();
        close = between.substr(0, through_key + 1);
      }
      field.close = replace_all(close, first, slot(CallSyntax::key_slot));
      const Text gap = between.substr(close.size()), key_open = common_suffix(gap, before(text, first));
      field.open = fmt::format("{}{}{}", key_open, CallSyntax::key_slot, before(after(text, first), value));
      fields.separator = drop_end(gap, key_open.size());
    };
    read_field(render_calls(1, {{probe::key, number}, {probe::other_key, number}}), std::to_string(number),
               fields.other);
    read_field(strings, probe::value, fields.string);
    fields.has_cdata = contains(source_, "<![CDATA[");
    fields.other.open = replace_all(fields.other.open, "number", slot(CallSyntax::type_slot));
    if (strip(before(fields.string.close, slot(CallSyntax::key_slot))).empty() || contains(fields.separator, first))
      return {};
    find_value_notation(fields);
    return fields;
  }

  // Sees how values other than strings and numbers are written.
  void find_value_notation(CallSyntax::Fields& fields) const {
    const std::string flags = render_calls(1, {{probe::key, true}, {probe::other_key, Json::array({true})}});
    fields.has_python_values = contains(flags, "True");

    // A list of one string is  OPEN(key) OPEN(item) value CLOSE(item) CLOSE(key)  if fields nest.
    const std::string list = render_calls(1, {{probe::key, Json::array({probe::value})}});
    if (fields.are_literals() || fields.string != fields.other) return;
    const std::string words = replace_all(before(after(list, probe::key), probe::value), "<", " ");
    for (const Text atom : split_atoms(words)) {
      if (contains(list, string_field(fields, probe::key, string_field(fields, atom, probe::value))))
        fields.item_key = atom;
    }
  }

  void add_variants(CallSyntax& syntax) {
    // Llama 4's template has these around the text before a call. Its models put them around the call, or nowhere.
    constexpr Text python_open = "<|python_start|>", python_close = "<|python_end|>";
    if (syntax.openings[0].starts_with(fmt::format("{}{}", python_open, python_close))) {
      syntax.openings[0].erase(0, python_open.size() + python_close.size());
      syntax.lead_in = syntax.remark_open = python_open;
      format_.turn_close = syntax.remark_close = python_close;
    }
    const std::string opening = syntax.openings[0];
    if (opening.starts_with("to=functions.")) add_harmony_variants(syntax, format_.reasoning_close);
    if (opening.starts_with("{\"name\"")) {
      // With no marker to set it apart, a call often echoes the list of tools.
      syntax.openings.push_back(R"({"type": "function", )" + opening.substr(1));
      if (contains(source_, "<|python_tag|>")) syntax.lead_in = "<|python_tag|>";
    }
  }

  const Prompter& prompter_;
  const Dialect& dialect_;
  Text source_;
  std::string header_;      // The generation prompt without reasoning markers.
  std::string answer_end_;  // What follows a plain answer.
  ReplyFormat format_;
};

}  // namespace

ReplyFormat find_reply_format(const Prompter& prompter, const Dialect& dialect, std::string_view source) {
  return FormatFinder(prompter, dialect, source).find();
}

TurnLayout find_turn_layout(const Prompter& prompter, const Dialect& dialect, const ReplyFormat& format) {
  const std::string header = find_header(prompter, dialect, format);
  Json reply = probe::message("assistant", probe::answer);
  const std::string plain = render_turn(prompter, dialect, reply);
  reply["reasoning_content"] = probe::reasoning;
  const std::string reasoned = render_turn(prompter, dialect, reply);

  TurnLayout layout{format.content_open, format.reasoning_open, format.reasoning_close + format.content_open};
  if (const Text turn = after_header(plain, header); contains(turn, probe::answer))
    layout.before_answer = before(turn, probe::answer);
  if (const Text turn = after_header(reasoned, header); contains(after(turn, probe::reasoning), probe::answer)) {
    layout.before_reasoning = before(turn, probe::reasoning);
    layout.after_reasoning = before(after(turn, probe::reasoning), probe::answer);
  }
  return layout;
}

std::string call_example(const CallSyntax& syntax) {
  const std::string arguments =
      syntax.fields ? string_field(*syntax.fields, "argument_name", "value") : R"({"argument_name": "value"})";
  std::string text = syntax.openings[0] + arguments + syntax.close + syntax.end;
  text = replace_all(text, slot(CallSyntax::name_slot), "tool_name");
  text = replace_all(text, slot(CallSyntax::id_slot), "call00001");
  return replace_all(text, slot(CallSyntax::number_slot), "0");
}

}  // namespace myna::chat
