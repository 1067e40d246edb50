#include "voice/markup_filter.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <utility>

#include "core/ascii.h"
#include "text/chat/cursor.h"
#include "text/chat/markers.h"
#include "text/lists.h"

namespace myna::voice {
namespace {

using chat::contains;
using chat::Cursor;

constexpr std::size_t kLongestMarker = 96;

enum class Token : std::uint8_t { text, marker, block_start, block_end, data_start };

// A marker with one of these as a word of its name begins or ends text that is not for the listener.
constexpr std::string_view kBlockWords =
    "tool tools toolcall function functions functioncall call calls invoke python json think thinking thought "
    "reasoning inst";

// Models also put their answer between tags with these names, which are not HTML's.
constexpr auto kWrapperNames = std::to_array<std::string_view>({"answer", "response", "assistant", "result", "s"});

// `inside` lies between the brackets. Tokenizers spell their markers with bars and underscores, as no HTML tag is.
Token classify_marker(std::string_view inside) {
  const bool closes = inside.starts_with('/') || (inside.ends_with('|') && !inside.starts_with('|'));
  if (inside.starts_with('/')) inside.remove_prefix(1);
  const std::string name = lower_case(inside.substr(0, inside.find_first_of(" =")));
  if (contains(name, "@") || contains(name, "/")) return Token::text;  // An address.
  std::string words = name;
  std::ranges::replace_if(words, [](char byte) { return byte < 'a' || byte > 'z'; }, ' ');
  const bool is_spelled_as_marker = contains(name, "|") || contains(name, "｜") || contains(name, "_");
  const auto names_block = [&](const std::string& word) {
    return has_word(kBlockWords, word) || (word == "start" && is_spelled_as_marker);
  };
  if (std::ranges::any_of(split(words, ' '), names_block))
    return closes || has_word(words, "end") ? Token::block_end : Token::block_start;
  return is_spelled_as_marker || std::ranges::count(kWrapperNames, name) > 0 ? Token::marker : Token::text;
}

// As in <tool_call>, <|im_end|> or <function name="f">, but not in "a<b and c>d".
Token read_tag(Cursor& in) {
  if (in.peek() == ' ') return Token::text;
  const std::string_view inside = in.take_while([](char c) { return !contains("<>\n", {&c, 1}); }, kLongestMarker);
  const bool is_tag = in.accept(">") && (!contains(inside, " ") || contains(inside, "="));
  return is_tag ? classify_marker(inside) : Token::text;
}

bool starts_with_key(Cursor& in) {
  in.take_while([](char c) { return contains(chat::white_space, {&c, 1}); }, kLongestMarker);
  return in.accept("\"") || in.accept("'") || in.accept("}");
}

// As in [TOOL_CALLS], a list of JSON objects, or a call in Python's style: [weather(city="Paris")].
Token read_square_bracket(Cursor& in) {
  const std::string_view word = in.take_while([](char c) { return chat::is_word_byte(c) || c == '/'; }, kLongestMarker);
  if (word.empty()) {
    in.take_while([](char c) { return contains(chat::white_space, {&c, 1}); }, kLongestMarker);
    return in.accept("{") && starts_with_key(in) ? Token::data_start : Token::text;
  }
  if (in.accept("]")) return chat::is_marker(in.since(0)) ? classify_marker(word) : Token::text;
  const bool is_call =
      in.accept("(") && (in.take_while(chat::is_word_byte, kLongestMarker).empty() ? in.accept(")") : in.accept("="));
  return is_call ? Token::data_start : Token::text;
}

Token read_token(Cursor& in) {
  switch (in.take()) {
    case '<': return read_tag(in);
    case '[': return read_square_bracket(in);
    case '{': return starts_with_key(in) ? Token::data_start : Token::text;
    default: return Token::text;
  }
}

}  // namespace

std::string MarkupFilter::filter(std::string_view text, bool is_last) {
  held_ += text;
  std::string words;
  std::string_view rest = held_;
  while (!rest.empty()) {
    Cursor in(rest, is_last);
    const Token token = read_token(in);
    if (in.starved()) break;

    // Markers count within data too, since a model that leaves a bracket open still closes its block.
    const bool is_marker = token != Token::text && token != Token::data_start;
    if (token == Token::block_start) ++open_blocks_;
    if (token == Token::block_end) {
      open_blocks_ = std::max(open_blocks_ - 1, 0);
      open_brackets_ = 0;
      in_string_ = after_backslash_ = false;
    }
    const bool is_data = !is_marker && (open_brackets_ > 0 || token == Token::data_start);
    if (is_data) follow_data(rest.front());
    if (is_marker || is_data || open_blocks_ > 0) {
      has_dropped_ = true;
    } else if (has_words_ || !has_dropped_ || !contains(chat::white_space, rest.substr(0, 1))) {
      has_words_ |= chat::is_word_byte(rest.front());
      words += rest.front();
    }
    rest.remove_prefix(is_marker ? in.position() : 1);
  }
  held_.erase(0, held_.size() - rest.size());
  return words;
}

void MarkupFilter::follow_data(char byte) {
  if (std::exchange(after_backslash_, false)) return;
  after_backslash_ = in_string_ && byte == '\\';
  if (byte == '"') in_string_ = !in_string_;
  if (in_string_) return;
  if (byte == '{' || byte == '[') ++open_brackets_;
  if (byte == '}' || byte == ']') --open_brackets_;
}

}  // namespace myna::voice
