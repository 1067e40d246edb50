#include "text/chat/literal_reader.h"

#include <charconv>
#include <cstdint>
#include <nlohmann/json.hpp>

#include "text/utf8.h"

namespace myna::chat {
namespace {

constexpr int max_depth = 100;

class LiteralReader {
 public:
  LiteralReader(Cursor& in, std::string_view raw_quote) : in_(in), raw_quote_(raw_quote) {}

  std::optional<Json> value(int depth) {
    if (depth > max_depth) return {};
    in_.skip_space();
    if (in_.accept(raw_quote_)) return in_.take_until(raw_quote_);
    if (in_.peek() == '"' || in_.peek() == '\'') return quoted();
    if (in_.accept("[")) return collection(Json::array(), "]", depth);
    if (in_.accept("{")) return collection(Json::object(), "}", depth);
    const std::string_view word =
        in_.take_while([](char c) { return is_word_byte(c) || c == '-' || c == '+' || c == '.'; });
    if (word == "True" || word == "False") return Json(word == "True");
    if (word == "None") return Json();
    Json scalar = Json::parse(word, nullptr, false);
    return scalar.is_discarded() ? std::nullopt : std::make_optional(std::move(scalar));
  }

 private:
  std::optional<Json> collection(Json items, std::string_view close, int depth) {
    for (in_.skip_space(); !in_.accept(close); in_.skip_space()) {
      if (!items.empty() && !in_.accept(",")) return {};
      const std::optional<std::string> name = items.is_object() ? key() : "";
      std::optional<Json> item = name ? value(depth + 1) : std::nullopt;
      if (!item) return {};
      (items.is_object() ? items[*name] : items.emplace_back()) = std::move(*item);
    }
    return std::make_optional(std::move(items));
  }

  std::optional<std::string> key() {
    in_.skip_space();
    std::optional<std::string> name;
    if (in_.accept(raw_quote_)) {
      name = in_.take_until(raw_quote_);
    } else if (in_.peek() == '"' || in_.peek() == '\'') {
      name = quoted();
    } else {
      name = strip(in_.take_while([](char c) { return !contains(":,{}[]<\n", {&c, 1}); }));
    }
    in_.skip_space();
    return in_.accept(":") ? name : std::nullopt;
  }

  std::optional<std::string> quoted() {
    const char quote = in_.take();
    std::string text;
    while (!in_.at_end()) {
      const char c = in_.take();
      if (c == quote) return text;
      text += c == '\\' ? escaped() : std::string{c};
    }
    return {};
  }

  std::string escaped() {
    constexpr std::string_view letters = "\\'\"/bfnrt", meanings = "\\'\"/\b\f\n\r\t";
    if (letters.find(in_.peek()) != std::string_view::npos) return {meanings[letters.find(in_.take())]};
    if (in_.accept("x")) return to_utf8(hexadecimal(2));
    if (in_.accept("U")) return to_utf8(hexadecimal(8));
    if (!in_.accept("u")) return "\\";
    const char32_t code = hexadecimal(4);
    const bool is_pair = (code & 0xFC00) == 0xD800 && in_.accept("\\u");
    return to_utf8(is_pair ? 0x10000 + ((code & 0x3FF) << 10) + (hexadecimal(4) & 0x3FF) : code);
  }

  char32_t hexadecimal(std::size_t size) {
    const auto digits = in_.take_while([](char c) { return contains("0123456789abcdefABCDEF", {&c, 1}); }, size);
    std::uint32_t code = 0xFFFD;
    std::from_chars(digits.data(), digits.data() + digits.size(), code, 16);
    return code;
  }

  Cursor& in_;
  std::string_view raw_quote_;
};

}  // namespace

std::optional<Json> read_literal(Cursor& in, std::string_view raw_quote) {
  return LiteralReader(in, raw_quote).value(0);
}

}  // namespace myna::chat
