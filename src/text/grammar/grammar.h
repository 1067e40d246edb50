#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace myna {

// A GBNF grammar (docs/grammars.md), compiled to a nondeterministic program over the bytes of UTF-8 text.
class Grammar {
 public:
  struct Instruction {
    enum class Kind : std::uint8_t {
      byte,         // Reads a byte from `low` to `high`, and goes to `next`.
      token,        // Reads the token numbered `other`, and goes to `next`.
      other_token,  // Reads any token but that one.
      fork,         // Goes to both `next` and `other`.
      call,         // Matches the rule numbered `other`, and goes to `next`.
      finish,       // Returns from a rule.
      accept,       // The text may end here.
    };

    Kind kind = Kind::finish;
    std::uint8_t low = 0, high = 0;
    bool is_literal = false;  // The byte belongs to a character that is spelled out, not one of a class.
    int next = 0, other = 0;
  };

  struct Rule {
    int entry = 0;
    bool matches_empty = false;
    int height = 0;  // Greater than that of any rule it can call before reading a byte.
  };

  // An error gives the line and column of its cause. References to tokens need a `vocabulary`, and a caller that
  // uses GrammarMatcher::advance_by_reference.
  explicit Grammar(std::string_view gbnf, std::string_view root = "root", std::span<const std::string> vocabulary = {});

  const std::vector<Instruction>& program() const { return program_; }
  const std::vector<Rule>& rules() const { return rules_; }
  int entry() const { return entry_; }

 private:
  std::vector<Instruction> program_;
  std::vector<Rule> rules_;
  int entry_ = 0;
};

}  // namespace myna
