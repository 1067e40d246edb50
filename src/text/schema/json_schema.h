#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>

namespace myna {

// A grammar for JSON texts that are valid under `schema` (docs/grammars.md). A keyword that cannot be enforced is an
// error that names it and its place.
std::string json_schema_to_gbnf(const nlohmann::ordered_json& schema);

// Assembles a grammar from rules. A `name` is a wish: it is made legal and unique, so refer to a rule by
// the name that comes back.
class GbnfBuilder {
 public:
  // `body` is a GBNF expression. Equal bodies share one rule.
  std::string add_rule(std::string_view name, std::string_view body);

  // From `min` to `max` of the expression `item`. A negative `max` sets no bound.
  std::string add_repetition(std::string_view item, int min, int max);

  // For recursive rules: a name now, and its body later.
  std::string declare_rule(std::string_view name);
  void define_rule(const std::string& declared_name, std::string_view body);

  // A GBNF string that matches exactly `text`, which is UTF-8.
  static std::string literal(std::string_view text);

  // The whole grammar. `root` is a rule's name, or any other expression.
  std::string text(std::string_view root) const;

  // What the rules take of the limits on a grammar.
  struct Size {
    std::size_t bytes = 0;
    std::size_t repetitions = 0;  // Once they are written out.

    double share_of_limits() const;
  };

  Size size() const { return {rules_.size(), repetitions_}; }

  // Forgets the rules that were added since the grammar had this size.
  void rewind(Size size);

 private:
  struct Definition {
    std::string name;
    std::size_t offset;  // In `rules_`.
  };

  std::string rules_;
  std::size_t repetitions_ = 0;
  std::map<std::string, Definition, std::less<>> definitions_;  // By body.
  std::map<std::string, int> name_uses_{{"root", 1}};
};

}  // namespace myna
