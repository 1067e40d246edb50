#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace myna::gbnf {

constexpr int kUnbounded = -1;
constexpr int kMaxRepetitions = 10'000;

struct CharacterRange {
  char32_t low, high;  // Both belong to it.

  auto operator<=>(const CharacterRange&) const = default;
};

constexpr CharacterRange kSurrogates{0xD800, 0xDFFF};  // Which are no characters.

struct Expression {
  enum class Kind : std::uint8_t {
    character,   // One character from `ranges`, which are sorted, apart and free of surrogates.
    reference,   // The rule numbered `rule`.
    token,       // The token numbered `token`, or if `is_negated` any other.
    sequence,    // All of `children`, in order.
    choice,      // One of `children`, which are sequences.
    repetition,  // The only child, `min` to `max` times.
  };

  Kind kind;
  bool is_negated = false;
  int rule = 0, token = 0;
  int min = 0, max = 0;
  std::vector<CharacterRange> ranges;
  std::vector<Expression> children;
};

struct Definition {
  std::string_view name;
  std::size_t offset;  // In the source.
  Expression body;
};

// The rules, numbered by first mention. Their names point into `source`.
std::vector<Definition> parse(std::string_view source, std::span<const std::string> vocabulary);

// The characters outside `ranges`, in the form that Expression asks for.
std::vector<CharacterRange> complement(std::vector<CharacterRange> ranges);

// Throws an error that gives the line and column of `offset`.
[[noreturn]] void fail_at(std::string_view source, std::size_t offset, const std::string& problem);

}  // namespace myna::gbnf
