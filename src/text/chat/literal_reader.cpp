#include "text/chat/literal_reader.h"

#include <fmt/format.h>

#include <charconv>
#include <cstdint>
#include <nlohmann/json.hpp>

#include "text/utf8.h"

namespace myna::chat {
namespace {

constexpr int max_depth = 100;

class LiteralReader {
 public:
  LiteralReader(Cursor& in, JsonOutput& out, std::string_view raw_quote) : in_(in), out_(out), raw_quote_(raw_quote) {}

  bool value(int depth) {
    if (depth > max_depth) return false;
    if (in_.accept(raw_quote_)) return read_raw_string(in_, out_, raw_quote_);
    if (in_.peek() == '"' || in_.peek() == '\'') return quoted();
    if (copy("[")) return collection("]", depth);
    if (copy("{")) return collection("}", depth);
    std::string_view word = in_.take_while([](char c) { return is_word_byte(c) || c == '-' || c == '+' || c == '.'; });
    if (word == "True") word = "true";
    if (word == "False") word = "false";
    if (word == "None") word = "null";
    // The JSON library would pass over a byte order mark.
    if (word.starts_with("\uFEFF") || !nlohmann::json::accept(word)) return false;
    out_.write(word);
    return true;
  }

 private:
  bool copy(std::string_view mark) {
    const bool is_there = in_.accept(mark);
    if (is_there) out_.write(mark);
    return is_there;
  }

  void copy_space() { out_.write(in_.skip_space()); }

  bool collection(std::string_view close, int depth) {
    copy_space();
    for (bool is_first = true; !copy(close); is_first = false) {
      if (!is_first && !copy(",")) return false;
      copy_space();
      if ((close == "}" && !key()) || !value(depth + 1)) return false;
      copy_space();
    }
    return true;
  }

  bool key() {
    if (in_.accept(raw_quote_)) {
      if (!read_raw_string(in_, out_, raw_quote_)) return false;
    } else if (in_.peek() == '"' || in_.peek() == '\'') {
      if (!quoted()) return false;
    } else {
      const std::string_view name = in_.take_while([](char c) { return !contains(":,{}[]<\n", {&c, 1}); });
      if (name.empty()) return false;
      out_.write_string(strip(name));
    }
    copy_space();
    if (!copy(":")) return false;
    copy_space();
    return true;
  }

  bool quoted() {
    const char quote = in_.take();
    out_.write("\"");
    while (!in_.at_end()) {
      const char c = in_.take();
      if (c == quote) {
        out_.write("\"");
        return true;
      }
      if (c != '\\') {
        out_.write_escaped(c);
      } else {
        for (const char byte : escaped()) out_.write_escaped(byte);
      }
    }
    return false;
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
  JsonOutput& out_;
  std::string_view raw_quote_;
};

}  // namespace

void JsonOutput::write_escaped(char byte) {
  if (static_cast<unsigned char>(byte) >= ' ' && byte != '"' && byte != '\\') return write({&byte, 1});
  const std::size_t known = std::string_view("\"\\\b\f\n\r\t").find(byte);
  write(known == std::string_view::npos ? fmt::format("\\u{:04x}", +byte) : std::string{'\\', "\"\\bfnrt"[known]});
}

void JsonOutput::write_string(std::string_view text) {
  write("\"");
  for (const char byte : text) write_escaped(byte);
  write("\"");
}

bool read_literal(Cursor& in, JsonOutput& out, std::string_view raw_quote) {
  in.skip_space();
  return LiteralReader(in, out, raw_quote).value(0);
}

bool read_raw_string(Cursor& in, JsonOutput& out, std::string_view close, std::string_view margin) {
  const std::string spaced_close = std::string(margin).append(close);
  out.write("\"");
  while (!in.accept(spaced_close) && !in.accept(close)) {
    if (in.at_end()) return false;
    out.write_escaped(in.take());
  }
  out.write("\"");
  return true;
}

}  // namespace myna::chat
