#pragma once

#include <functional>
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

// Writes the rules for the syntax of values, knowing nothing of schemas. This class writes JSON. The other notations
// in which models write a tool's arguments override what differs.
class Notation {
 public:
  // Gives the rule for those values of one place that have one of `types`, in a notation of the caller's choice.
  using Values = std::function<Rule(Notation& notation, unsigned types)>;

  Notation(GbnfBuilder& builder, Budget& budget) : builder_(builder), budget_(budget) {}
  virtual ~Notation() = default;

  Rule either(std::string_view name, std::span<const Rule> options);

  // Exactly this value.
  Rule literal(const Json& value);

  std::string any_number(bool with_fractions);
  Rule number(const Language& texts) { return spell(texts, "n", kUnquoted); }

  // Strings or keys that hold one of `texts`, or any text if that is null.
  virtual Rule string(const Language* texts, Count length);
  virtual Rule keys(const Language* texts, Count length) { return string(texts, length); }
  virtual std::string key(const std::string& text);
  virtual bool sorts_keys() const { return false; }

  // `key` is GBNF.
  virtual Rule member(const std::string& key, const Values& values);
  virtual Rule item(const Values& values) { return values(*this, kAnyType); }

  // An array or an object: some of `members` in their order, then any number of `extra`. Of those, only the first
  // counts towards the minimum, since their keys may repeat.
  Rule selection(Type container, std::span<const Member> members, const Rule& extra, Count count);

  // As many of `leading` as there is room for, then `others`.
  Rule array(std::span<const Rule> leading, const Rule& others, Count count);

 protected:
  static constexpr char kUnquoted = '\0';

  // The GBNF of an array's or an object's syntax:  open margin (ITEM (separator ITEM)* margin)? close.
  struct Punctuation {
    std::string open, separator, close, margin;
  };

  virtual Punctuation punctuation(Type container);
  virtual std::string scalar(const Json& value);

  // One of `texts`, between two of `quote` and with the escapes that this calls for.
  Rule spell(const Language& texts, std::string_view name, char quote);
  Language with_length(const Language& texts, Count length);
  std::string repeated(const std::string& item, int min, int max);

  GbnfBuilder& builder_;
  Budget& budget_;

 private:
  std::string enclose(Type container, const Rule& contents, bool may_be_empty);
  Rule extras(const std::string& separator, const Rule& extra, int written, Count count);
  std::string characters(std::span<const gbnf::CharacterRange> ranges, char quote);
};

// The rule for the values of `types` that are valid under the JSON Schema `root`. With a `leniency` it may admit more.
std::string compile(const Json& root, unsigned types, Notation& notation, GbnfBuilder& builder, Budget& budget,
                    Leniency* leniency = nullptr);

}  // namespace myna::schema
