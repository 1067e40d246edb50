#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "text/grammar/gbnf_parser.h"

namespace myna::schema {

struct Regex {
  enum class Kind : std::uint8_t { character, sequence, choice, repetition, start, end, ahead, not_ahead };

  Kind kind;
  int min = 0, max = 0;  // Of a repetition. `max` may be gbnf::kUnbounded.
  std::vector<gbnf::CharacterRange> ranges;
  std::vector<Regex> children;
};

// ECMAScript's syntax with the u flag, as JSON Schema asks. What no automaton here can do is an error.
Regex parse_regex(std::string_view pattern);

}  // namespace myna::schema
