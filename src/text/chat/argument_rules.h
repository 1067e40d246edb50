#pragma once

#include <string>
#include <vector>

#include "text/chat/call_syntax.h"
#include "text/chat/tool_schemas.h"
#include "text/schema/budget.h"
#include "text/schema/json_schema.h"
#include "text/schema/schema.h"

namespace myna::chat {

// Adds the rules for the arguments of one request's tools to a grammar. A strict tool's schema is enforced in full, or
// is an error. Of any other, as much is enforced as can be within the grammar's limits.
class ArgumentRules {
 public:
  ArgumentRules(GbnfBuilder& builder, const CallSyntax& syntax) : builder_(builder), syntax_(syntax) {}

  std::string add(const Json& tool);  // Gives a GBNF expression.

  // A line for each thing that is not enforced.
  const std::vector<std::string>& omissions() const { return omissions_; }

 private:
  // A way to convert a schema that need not be enforced in full.
  struct Attempt {
    schema::Leniency leniency;
    schema::Budget& budget;
    double room;  // The share of the grammar's limits that it may fill, which leaves some for the later tools.
  };

  std::string compile(const Json& parameters, schema::Budget& budget, schema::Leniency* leniency);
  std::string compile_within(const Json& parameters, Attempt& attempt);
  std::string add_lenient(const Json& parameters, const std::string& name);

  GbnfBuilder& builder_;
  const CallSyntax& syntax_;
  schema::Budget strict_budget_, full_budget_, reduced_budget_, outline_budget_;  // Each is shared by all tools.
  std::string any_arguments_;
  std::vector<std::string> omissions_;
};

}  // namespace myna::chat
