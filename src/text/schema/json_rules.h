#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "text/grammar/gbnf_parser.h"
#include "text/schema/json_schema.h"
#include "text/schema/schema.h"

namespace myna::schema {

// A GBNF expression, or nothing where no text fits.
using Rule = std::optional<std::string>;

struct Member {
  std::string expression;
  bool is_required;
};

// Writes the rules for JSON's syntax, knowing nothing of schemas.
class JsonRules {
 public:
  JsonRules(GbnfBuilder& builder, Budget& budget) : builder_(builder), budget_(budget) {}

  Rule either(std::string_view name, std::span<const Rule> options);

  std::string any_number(bool with_fractions);
  Rule number(const Language& texts) { return spell(texts, "n", ""); }

  // Strings that hold one of `texts`, or any text if that is null.
  Rule string(const Language* texts, Count length);

  static std::string member(const std::string& key, const std::string& value) { return key + R"( ":" " "? )" + value; }

  // Between two `brackets` and parted by commas: some of `members` in their order, then any number of `extra`. Of
  // those, only the first counts towards the minimum, since their keys may repeat.
  Rule selection(std::string_view brackets, std::span<const Member> members, const Rule& extra, Count count);

  // As many of `leading` as there is room for, then `others`.
  Rule array(std::span<const Rule> leading, const Rule& others, Count count);

 private:
  std::string space();
  std::string comma() { return "\",\" " + space(); }
  std::string enclose(std::string_view brackets, const Rule& contents, bool may_be_empty);
  Rule extras(const Rule& extra, int written, Count count);
  std::string characters(std::span<const gbnf::CharacterRange> ranges);
  Rule spell(const Language& texts, std::string_view name, std::string_view ending);

  GbnfBuilder& builder_;
  Budget& budget_;
};

}  // namespace myna::schema
