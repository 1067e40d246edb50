#pragma once

#include <functional>
#include <map>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>

#include "text/schema/budget.h"

namespace myna {

// A grammar for JSON texts that are valid under `schema` (docs/grammars.md). A keyword that cannot be enforced is an
// error that names it and its place.
std::string json_schema_to_gbnf(const nlohmann::ordered_json& schema);

// Assembles a grammar from rules and schemas. A `name` is a wish: it is made legal and unique, so refer to a rule by
// the name that comes back.
class GbnfBuilder {
 public:
  // The rule matches one JSON value, with no white space around it. Each "$ref" is looked up in `schema` itself.
  std::string add_schema(std::string_view name, const nlohmann::ordered_json& schema);

  // `body` is a GBNF expression. Equal bodies share one rule.
  std::string add_rule(std::string_view name, std::string_view body);

  // For recursive rules: a name now, and its body later.
  std::string declare_rule(std::string_view name);
  void define_rule(const std::string& declared_name, std::string_view body);

  // A GBNF string that matches exactly `text`, which is UTF-8.
  static std::string literal(std::string_view text);

  // The whole grammar. `root` is a rule's name, or any other expression.
  std::string text(std::string_view root) const;

  // Of all the work on this grammar, so that many schemas take no longer than one can.
  schema::Budget& budget() { return budget_; }

 private:
  schema::Budget budget_;
  std::string rules_;
  std::map<std::string, std::string, std::less<>> names_by_body_;
  std::map<std::string, int> name_uses_{{"root", 1}};
};

}  // namespace myna
