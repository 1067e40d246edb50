#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "text/chat/call_syntax.h"
#include "text/chat/tool_schemas.h"
#include "text/schema/json_schema.h"

namespace myna::chat {

// GBNF for a pattern of a CallSyntax. `name` and `key` are the GBNF for those slots.
std::string pattern_gbnf(std::string_view pattern, std::string_view name, std::string_view key = {});

// "(a | b)", or nothing if there are no choices.
std::string one_of(const std::vector<std::string>& choices);

// GBNF for one tool's arguments, where they are written one by one instead of as a JSON object.
class FieldGrammar {
 public:
  FieldGrammar(GbnfBuilder& builder, const CallSyntax::Fields& fields, const Json& parameters)
      : builder_(builder), fields_(fields), root_(parameters) {}

  std::string arguments();

 private:
  // Each takes the GBNF of a key.
  using Member = std::string (FieldGrammar::*)(const std::string& key, const Json& schema);
  std::string field(const std::string& key, const Json& schema);
  std::string literal_member(const std::string& key, const Json& schema);

  std::string members(const Json& schema, Member member_gbnf, const std::string& separator);
  std::vector<Json> branches(const Json& schema) const;
  void spend_on_copy(const Json& schema) const;
  bool has_escapes() const;
  std::string json_value(Json schema);
  std::string raw_string(const Json& schema);
  std::string literal_value(const Json& schema);
  std::string literal_branch(const Json& schema);

  GbnfBuilder& builder_;
  const CallSyntax::Fields& fields_;
  const Json& root_;
  std::map<std::string, std::string> literal_rules_;  // By the schema's text.
  int depth_ = 0;
};

}  // namespace myna::chat
