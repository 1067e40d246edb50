#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "text/jinja/operators.h"
#include "text/jinja/value.h"

namespace myna::jinja {

struct Expression {
  // The comments list the operands.
  enum class Kind : std::uint8_t {
    constant,
    variable,
    list,
    tuple,
    dict,        // Keys and values in turn.
    attribute,   // The owner.
    item,        // The owner and the key.
    slice,       // The owner, start, stop and step.
    call,        // The function, then arguments.
    filter,      // The subject, then arguments.
    test,        // The subject, then arguments.
    named,       // An argument given by name.
    spread,      // An argument after * or **, which is the name.
    block_text,  // The subject of a filter that applies to a block.
    negative,
    logical_not,
    logical_and,
    logical_or,
    binary,
    comparisons,  // A first value, then a `binary` with only its right operand for each link of the chain.
    conditional,  // The condition, the value if it holds, and the value if not.
  };

  Kind kind = Kind::constant;
  int line = 1;
  Value value;  // A constant; or the name of a variable, attribute, filter, test or argument.
  std::vector<Expression> operands;
  BinaryOperator apply = nullptr;
  int height = 1;
};

struct Statement;
using Block = std::vector<Statement>;

struct Parameter {
  Value name;
  std::optional<Expression> fallback;
};

struct Statement {
  enum class Kind : std::uint8_t {
    output,    // Prints `value`.
    branches,  // Runs the first of `body` whose `value` holds, or else `otherwise`.
    loop,      // for `target` in `value` if `condition`: `body`, else `otherwise`.
    assign,    // set `target` = `value`.
    capture,   // Renders `body`, passes it through the filters in `value`, and assigns it to `target` or prints it.
    macro,     // Defines `target`.
    call,      // Prints the call in `value`, whose `caller` is `body`.
    scope,     // Runs `body` with variables of its own.
    break_loop,
    continue_loop,
  };

  Kind kind = Kind::output;
  int line = 1;
  Expression value;
  std::optional<Expression> target, condition;
  Block body, otherwise;
  std::vector<Parameter> parameters;
};

struct Program {
  Block body;
};

Program parse(std::string_view source);

}  // namespace myna::jinja
