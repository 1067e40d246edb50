#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "tts/reading/language.h"

struct pcre2_real_code_8;

// The terms in which the rules of reading are written. All text here is valid UTF-8, and about a sentence long.
namespace myna::reading {

// Where a pattern was found. It refers to the text, which must outlive it.
struct Match {
  std::string operator[](std::size_t group) const;  // Empty if the group took no part. Group 0 is the whole.
  bool has(std::size_t group) const { return !(*this)[group].empty(); }
  std::int64_t integer(std::size_t group) const;

  std::string_view before() const { return text.substr(0, bounds[0]); }
  std::string_view after() const { return text.substr(bounds[1]); }

  // The word that one space parts from the match, in lower case. It is empty if there is none.
  std::string previous_word() const;
  std::string next_word() const;

  // Whether that word is one of `words`, which have a space between each two.
  bool follows(std::string_view words) const;
  bool precedes(std::string_view words) const;

  // A full stop if the match ends in one that also ends the sentence, as an abbreviation's may.
  std::string final_stop() const;

  std::string_view text;
  std::vector<std::size_t> bounds;  // Each group's start and end, in bytes.
  Language language;
};

bool is_among(std::string_view word, std::string_view words);

// The value of the first 18 digits of `text`, whatever lies between them.
std::int64_t integer_of(std::string_view text);

// A regular expression in the syntax of PCRE2, whose classes know all of Unicode.
class Pattern {
 public:
  explicit Pattern(std::string_view source);

  std::optional<Match> find(std::string_view text, std::size_t from = 0) const;
  bool occurs_in(std::string_view text) const { return find(text).has_value(); }
  int count(std::string_view text) const;

 private:
  std::shared_ptr<const pcre2_real_code_8> code_;
};

// How short forms are said, written as "Capt=Captain|Col=Colonel".
class Glossary {
 public:
  explicit Glossary(std::string_view entries);

  std::optional<std::string> find(std::string_view written) const;
  std::string at(std::string_view written) const { return find(written).value(); }
  std::string pattern() const;  // Matches any of the short forms, and prefers the longest.

 private:
  std::map<std::string, std::string, std::less<>> entries_;
};

// What a match is replaced with. Nothing means that the rule does not apply there after all.
using Words = std::optional<std::string>;

struct Rule {
  // Within it, <name> stands for the term of that name.
  std::string_view pattern;
  // A text in which $1 to $9 stand for the groups, or a function.
  std::variant<std::string_view, std::function<Words(const Match&)>> words;
};

using Terms = std::vector<std::pair<std::string_view, std::string>>;

// Each rule in turn replaces all its matches, so a rule sees what those above it wrote. Where new words would touch a
// letter or a digit, a space is put between.
class Rules {
 public:
  Rules(const Terms& terms, std::initializer_list<Rule> rules);

  std::string apply(std::string text, const Language& language = {}) const;

 private:
  std::vector<std::pair<Pattern, std::function<Words(const Match&)>>> rules_;
};

// The words that are not empty, with a space between each two.
std::string join_words(std::initializer_list<std::string_view> words);

}  // namespace myna::reading
