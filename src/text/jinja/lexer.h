#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace myna::jinja {

struct Token {
  enum class Kind : std::uint8_t { text, output_open, block_open, close, name, string, integer, real, symbol, end };

  Kind kind = Kind::end;
  std::string text;  // A string's escapes are resolved, and a number has no underscores.
  int line = 1;
};

// Comments are dropped, and white space is controlled as with trim_blocks and lstrip_blocks. The last token is `end`.
std::vector<Token> tokenize(std::string_view source);

[[noreturn]] void fail_at(int line, std::string_view message);

}  // namespace myna::jinja
