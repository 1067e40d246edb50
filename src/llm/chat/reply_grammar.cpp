#include "llm/chat/reply_grammar.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <string>
#include <utility>

#include "text/schema/json_schema.h"

namespace myna {
namespace {

bool is_name_character(unsigned char letter) { return std::isalnum(letter) != 0 || letter == '-' || letter == '_'; }

std::size_t length_through(std::string_view text, char closer, bool has_escapes) {
  std::size_t at = 1;
  while (at < text.size() && text[at] != closer) at += has_escapes && text[at] == '\\' ? 2 : 1;
  return std::min(at + 1, text.size());
}

// Of the name, string, class, count, token, comment or single mark that `gbnf` starts with.
std::size_t lexeme_length(std::string_view gbnf) {
  switch (gbnf.front()) {
    case '"': return length_through(gbnf, '"', true);
    case '[': return length_through(gbnf, ']', true);
    case '{': return length_through(gbnf, '}', false);
    case '<': return length_through(gbnf, '>', false);
    case '#': return std::min(gbnf.find_first_of("\r\n"), gbnf.size());
    default: return std::max<std::size_t>(1, std::ranges::find_if_not(gbnf, is_name_character) - gbnf.begin());
  }
}

// Renames every rule, so that grammars from different sources can be joined.
std::string with_prefix(std::string_view prefix, std::string_view gbnf) {
  if (gbnf.starts_with("\uFEFF")) gbnf.remove_prefix(std::string_view("\uFEFF").size());
  std::string renamed;
  while (!gbnf.empty()) {
    const std::string_view lexeme = gbnf.substr(0, lexeme_length(gbnf));
    if (is_name_character(lexeme.front())) renamed += prefix;
    renamed += lexeme;
    gbnf.remove_prefix(lexeme.size());
  }
  return renamed + '\n';
}

}  // namespace

ConstraintOptions reply_grammar(const ReplyFormat& format, const ToolChoice& choice, std::string_view answer,
                                const WarningSink& warn) {
  if (format.calls && (answer.empty() || demands_call(choice))) {
    ToolGrammar calls = tool_grammar(format, choice, warn);
    return {.grammar = std::move(calls.gbnf),
            .triggers = std::move(calls.triggers),
            .forbidden = std::move(calls.forbidden)};
  }
  if (answer.empty()) return {};

  std::string root = fmt::format("root ::= {} answer-root {} {}", GbnfBuilder::literal(format.content_open),
                                 GbnfBuilder::literal(format.content_close), turn_close_gbnf(format));
  std::string rules = with_prefix("answer-", answer);
  if (format.calls && !choice.none) {
    ToolChoice call = choice;
    call.required = true;
    root += " | calls-root";
    rules += with_prefix("calls-", tool_grammar(format, call, warn).gbnf);
  }
  return {.grammar = root + '\n' + rules};
}

}  // namespace myna
