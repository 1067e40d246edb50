#include "text/jinja/lexer.h"

#include <algorithm>
#include <charconv>
#include <optional>

#include "core/error.h"
#include "text/characters.h"
#include "text/jinja/text.h"
#include "text/utf8.h"

namespace myna::jinja {
namespace {

using Kind = Token::Kind;

constexpr std::size_t npos = std::string_view::npos;

bool is_name_character(char32_t c) {
  return characters::is_ascii_digit(c) || c == '_' || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z') ||
         (c >= 0x80 && !is_space(c));
}

// Jinja reads every line ending as LF, and drops the one that ends the source.
std::string normalize_line_ends(std::string_view source) {
  std::string text;
  for (std::size_t i = 0; i < source.size(); ++i) {
    if (!source.substr(i).starts_with("\r\n")) text += source[i] == '\r' ? '\n' : source[i];
  }
  if (text.ends_with('\n')) text.pop_back();
  return text;
}

class Lexer {
 public:
  explicit Lexer(std::string_view source) : source_(source), rest_(source) {}

  std::vector<Token> run() {
    while (!rest_.empty()) {
      read_text(find_tag());
      if (rest_.starts_with("{#")) {
        read_comment();
      } else if (const auto size = simple_tag_size(rest_, "raw")) {
        read_raw(*size);
      } else if (!rest_.empty()) {
        read_tag();
      }
    }
    emit(Kind::end, "");
    return std::move(tokens_);
  }

 private:
  std::string_view take(std::size_t size) {
    const std::string_view taken = rest_.substr(0, size);
    line_ += static_cast<int>(std::ranges::count(taken, '\n'));
    rest_.remove_prefix(taken.size());
    return taken;
  }

  bool accept(std::string_view text) { return rest_.starts_with(text) && !take(text.size()).empty(); }
  char peek(std::size_t offset) const { return offset < rest_.size() ? rest_[offset] : '\0'; }
  void emit(Kind kind, std::string_view text) { tokens_.push_back({kind, std::string(text), line_}); }

  std::size_t find_tag() const {
    std::size_t at = rest_.find('{');
    while (at != npos && std::string_view("{%#").find(peek(at + 1)) == npos) at = rest_.find('{', at + 1);
    return std::min(at, rest_.size());
  }

  // The size of a tag such as "{%- raw %}" at the start of `text`.
  static std::optional<std::size_t> simple_tag_size(std::string_view text, std::string_view name) {
    std::string_view rest = text;
    for (const std::string_view part : {std::string_view("{%"), name, std::string_view("%}")}) {
      if (rest.size() < text.size()) {
        if (rest.starts_with('-') || rest.starts_with('+')) rest.remove_prefix(1);
        rest.remove_prefix(count_leading(rest));
        if (rest.starts_with("-%") || rest.starts_with("+%")) rest.remove_prefix(1);
      }
      if (!rest.starts_with(part)) return {};
      rest.remove_prefix(part.size());
    }
    return text.size() - rest.size();
  }

  // Reads the text before a tag, less the white space which that tag removes.
  void read_text(std::size_t size) {
    const bool starts_line = rest_.data() == source_.data() || *(rest_.data() - 1) == '\n';
    std::string_view text = take(size);
    if (peek(2) == '-') {
      text.remove_suffix(count_trailing(text));
    } else if (!rest_.empty() && peek(1) != '{' && peek(2) != '+') {
      const std::size_t last_line = text.rfind('\n') + 1;
      const bool is_margin = count_leading(text.substr(last_line)) == text.size() - last_line;
      if (is_margin && (last_line > 0 || starts_line)) text = text.substr(0, last_line);
    }
    if (!text.empty()) emit(Kind::text, text);
  }

  // `sign` is the character before the two that close a tag.
  void skip_space_after_tag(char sign, bool is_block) {
    if (sign == '-') {
      take(count_leading(rest_));
    } else if (sign != '+' && is_block) {
      accept("\n");
    }
  }

  void read_comment() {
    const std::size_t begin = peek(2) == '-' || peek(2) == '+' ? 3 : 2, end = rest_.find("#}", begin);
    if (end == npos) fail_at(line_, "a comment is not closed");
    const char sign = end > begin ? peek(end - 1) : ' ';
    take(end + 2);
    skip_space_after_tag(sign, true);
  }

  void read_raw(std::size_t tag_size) {
    skip_space_after_tag(take(tag_size)[tag_size - 3], false);
    for (std::size_t at = 0; (at = rest_.find("{%", at)) != npos; ++at) {
      if (const auto size = simple_tag_size(rest_.substr(at), "endraw")) {
        read_text(at);
        return skip_space_after_tag(take(*size)[*size - 3], true);
      }
    }
    fail_at(line_, "expected 'endraw', found the end of the template");
  }

  void read_tag() {
    const bool is_block = take(2) == "{%";
    const std::string_view close = is_block ? "%}" : "}}";
    emit(is_block ? Kind::block_open : Kind::output_open, is_block ? "{%" : "{{");
    if (!accept("-")) accept("+");
    for (int open_braces = 0;;) {
      take(count_leading(rest_));
      if (rest_.empty()) fail_at(line_, fmt::format("expected '{}', found the end of the template", close));
      const char sign = peek(0);
      const std::size_t signs = sign == '-' || (sign == '+' && is_block) ? 1 : 0;
      if (open_braces <= 0 && rest_.substr(signs).starts_with(close)) {
        emit(Kind::close, take(signs + 2));
        return skip_space_after_tag(sign, is_block);
      }
      if (sign == '{') ++open_braces;
      if (sign == '}') --open_braces;
      read_token();
    }
  }

  void read_token() {
    if (characters::is_ascii_digit(peek(0))) return read_number();
    if (peek(0) == '"' || peek(0) == '\'') return read_string();
    if (const std::size_t size = count_leading(rest_, is_name_character)) return emit(Kind::name, take(size));
    for (const std::string_view pair : {"//", "**", "==", "!=", "<=", ">="}) {
      if (accept(pair)) return emit(Kind::symbol, pair);
    }
    emit(Kind::symbol, take(1));
  }

  void read_number() {
    const auto digits_end = [&](std::size_t from) {
      return std::min(rest_.find_first_not_of("0123456789_", from), rest_.size());
    };
    const bool is_attribute = tokens_.back().kind == Kind::symbol && tokens_.back().text == ".";  // As in a.0.1.
    const bool has_base = peek(0) == '0' && std::string_view("xob").find(peek(1)) != npos;
    const std::size_t whole = has_base ? count_leading(rest_, is_name_character) : digits_end(0);
    std::size_t size = whole;
    if (!is_attribute && peek(size) == '.' && characters::is_ascii_digit(peek(size + 1))) size = digits_end(size + 1);
    if (!is_attribute && (peek(size) | 0x20) == 'e') {
      const std::size_t exponent = size + (peek(size + 1) == '-' || peek(size + 1) == '+' ? 2 : 1);
      if (characters::is_ascii_digit(peek(exponent))) size = digits_end(exponent);
    }
    emit(size == whole ? Kind::integer : Kind::real, take(size));
    std::erase(tokens_.back().text, '_');
  }

  void read_string() {
    const int line = line_;
    const std::string_view quote = take(1);
    std::string text;
    while (!accept(quote)) {
      if (rest_.empty()) fail_at(line, "a string is not closed");
      text += accept("\\") ? read_escape() : std::string(take(1));
    }
    emit(Kind::string, text);
  }

  std::string read_escape() {
    constexpr std::string_view letters = "\\'\"abfnrtv", meanings = "\\'\"\a\b\f\n\r\t\v";
    if (letters.find(peek(0)) != npos) return {meanings[letters.find(take(1))]};
    if (accept("\n")) return "";
    if (accept("x")) return read_code(2, 16);
    if (accept("u")) return read_code(4, 16);
    if (accept("U")) return read_code(8, 16);
    const std::size_t octal = count_leading(rest_.substr(0, 3), [](char32_t c) { return c >= '0' && c <= '7'; });
    return octal > 0 ? read_code(octal, 8) : "\\";
  }

  std::string read_code(std::size_t size, int base) {
    const std::string_view digits = take(size);
    std::uint32_t code = 0;
    const char* end = std::from_chars(digits.data(), digits.data() + digits.size(), code, base).ptr;
    if (static_cast<std::size_t>(end - digits.data()) != size)
      fail_at(line_, fmt::format("expected an escape of {} digits", size));
    return to_utf8(static_cast<char32_t>(code));
  }

  std::string_view source_, rest_;
  int line_ = 1;
  std::vector<Token> tokens_;
};

}  // namespace

std::vector<Token> tokenize(std::string_view source) {
  const std::string text = normalize_line_ends(source);
  return Lexer(text).run();
}

void fail_at(int line, std::string_view message) { fail("template line {}: {}", line, message); }

}  // namespace myna::jinja
