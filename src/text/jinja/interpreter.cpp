#include "text/jinja/interpreter.h"

#include <algorithm>
#include <memory>
#include <span>

#include "core/error.h"
#include "text/jinja/builtins.h"
#include "text/jinja/lexer.h"
#include "text/jinja/loop.h"
#include "text/jinja/printing.h"

namespace myna::jinja {
namespace {

// The variables of the template, of one turn of a loop or of one call.
class Scope : public Holder {
 public:
  explicit Scope(std::shared_ptr<Scope> outer) : outer_(std::move(outer)) { allocation_.resize(0); }

  // For a macro that may be called after the scope has ended, and that the scope itself may hold.
  using Holder::keep;

  // `name` lasts as long as the rendering.
  void set(std::string_view name, Value value) {
    if (Value* own = find_own(name)) {
      *own = std::move(value);
    } else {
      variables_.emplace_back(name, std::move(value));
      allocation_.resize(variables_.size() * sizeof(variables_[0]));
    }
  }

  const Value* find(std::string_view name) {
    const Value* own = find_own(name);
    return own != nullptr || !outer_ ? own : outer_->find(name);
  }

 private:
  Value* find_own(std::string_view name) {
    Budget::spend(variables_.size() * (1 + name.size() / 64) / 32);
    const auto found = std::ranges::find(variables_, name, &std::pair<std::string_view, Value>::first);
    return found != variables_.end() ? &found->second : nullptr;
  }

  // An outer scope may come to hold a macro of this one, through the filter of a block.
  void clear() override {
    variables_.clear();
    outer_.reset();
  }

  std::shared_ptr<Scope> outer_;
  std::vector<std::pair<std::string_view, Value>> variables_;
  Allocation allocation_;
};

using ScopePointer = std::shared_ptr<Scope>;

ScopePointer inside(const ScopePointer& outer) { return std::make_shared<Scope>(outer); }

// Not a name that a template can spell.
constexpr std::string_view block_text_name = "block text";

enum class Flow { next, break_loop, continue_loop };

class Interpreter {
 public:
  explicit Interpreter(std::time_t now) : now_(now) {}

  int line() const { return line_; }

  Flow run(const Block& block, const ScopePointer& scope, Text& out) {
    for (const Statement& statement : block) {
      if (const Flow flow = run(statement, scope, out); flow != Flow::next) return flow;
    }
    return Flow::next;
  }

 private:
  Flow run(const Statement& statement, const ScopePointer& scope, Text& out) {
    using Kind = Statement::Kind;
    line_ = statement.line;
    const Nesting nesting;
    switch (statement.kind) {
      case Kind::output: print(out, evaluate(statement.value, *scope)); break;
      case Kind::branches: return run(chosen_branch(statement, *scope), scope, out);
      case Kind::loop: return run_loop(statement, evaluate(statement.value, *scope), 0, scope, out);
      case Kind::assign: assign(*statement.target, evaluate(statement.value, *scope), *scope); break;
      case Kind::capture: return capture(statement, scope, out);
      case Kind::macro: assign(*statement.target, make_macro(statement, scope), *scope); break;
      case Kind::call: print(out, call(statement.value, *scope, make_macro(statement, scope))); break;
      case Kind::scope: return run(statement.body, with_parameters(statement, scope), out);
      case Kind::break_loop: return Flow::break_loop;
      case Kind::continue_loop: return Flow::continue_loop;
    }
    return Flow::next;
  }

  const Block& chosen_branch(const Statement& statement, Scope& scope) {
    for (const Statement& branch : statement.body) {
      if (evaluate(branch.value, scope).truthy()) return branch.body;
    }
    return statement.otherwise;
  }

  ScopePointer with_parameters(const Statement& statement, const ScopePointer& outer) {
    ScopePointer scope = inside(outer);
    for (const auto& [name, value] : statement.parameters) scope->set(name.view(), evaluate(*value, *outer));
    return scope;
  }

  Flow run_loop(const Statement& statement, const Value& source, int depth, const ScopePointer& outer, Text& out) {
    Values items = source.items();
    if (statement.condition) {
      const ScopePointer scope = inside(outer);
      std::erase_if(items, [&](const Value& item) {
        assign(*statement.target, item, *scope);
        return !evaluate(*statement.condition, *scope).truthy();
      });
    }
    if (items.empty()) return run(statement.otherwise, inside(outer), out);

    const auto recurse = [this, &statement, depth, weak_outer = std::weak_ptr(outer)](const Value& children) {
      const ScopePointer scope = weak_outer.lock();
      require(scope != nullptr, "a loop is called after its end");
      Text text;
      run_loop(statement, children, depth + 1, scope, text);
      return text;
    };
    const auto loop = std::make_shared<Loop>(std::move(items), depth, recurse);
    while (const Value* item = loop->advance()) {
      Budget::spend(2);
      const ScopePointer scope = inside(outer);
      scope->set("loop", {loop});
      assign(*statement.target, *item, *scope);
      if (run(statement.body, scope, out) == Flow::break_loop) break;
    }
    return Flow::next;
  }

  Flow capture(const Statement& statement, const ScopePointer& outer, Text& out) {
    const ScopePointer scope = inside(outer);
    Text text;
    if (const Flow flow = run(statement.body, scope, text); flow != Flow::next) return flow;
    scope->set(block_text_name, std::move(text));
    const Value value = evaluate(statement.value, *scope);
    if (statement.target) {
      assign(*statement.target, value, *outer);
    } else {
      print(out, value);
    }
    return Flow::next;
  }

  void assign(const Expression& target, const Value& value, Scope& scope) {
    if (target.kind == Expression::Kind::variable) return scope.set(target.value.view(), value);
    if (target.kind == Expression::Kind::attribute) {
      const Value owner = evaluate(target.operands[0], scope);
      const auto* space = owner.is_object() ? dynamic_cast<const Namespace*>(&owner.object()) : nullptr;
      if (space == nullptr) owner.reject("a namespace to assign to");
      return space->attributes().dict().set(target.value, value);
    }
    const Values items = value.items();
    require(items.size() == target.operands.size(), "expected {} values to unpack, found {}", target.operands.size(),
            items.size());
    for (std::size_t i = 0; i < items.size(); ++i) assign(target.operands[i], items[i], scope);
  }

  Value make_macro(const Statement& macro, const ScopePointer& outer) {
    outer->keep();
    return make_function({}, [this, &macro, outer](const Value&, const Arguments& arguments) -> Value {
      const int calling_line = line_;
      Text text;
      run(macro.body, bind_arguments(macro.parameters, arguments, outer), text);
      line_ = calling_line;
      return text;
    });
  }

  ScopePointer bind_arguments(const std::vector<Parameter>& parameters, Arguments arguments,
                              const ScopePointer& outer) {
    ScopePointer scope = inside(outer);
    const auto take_named = [&](std::string_view name) -> std::optional<Value> {
      Budget::spend(arguments.named.size());
      const auto found =
          std::ranges::find_if(arguments.named, [&](const auto& entry) { return entry.first.view() == name; });
      if (found == arguments.named.end()) return {};
      Value value = found->second;
      arguments.named.erase(found);
      return value;
    };
    if (const auto caller = take_named("caller")) scope->set("caller", *caller);
    auto positional = arguments.positional.begin();
    for (const auto& [name, fallback] : parameters) {
      std::optional<Value> value = positional != arguments.positional.end() ? *positional++ : take_named(name.view());
      if (!value) value = fallback ? evaluate(*fallback, *scope) : Value::undefined(name);
      scope->set(name.view(), *value);
    }
    const auto set_unless_parameter = [&](std::string_view name, const Value& value) {
      if (std::ranges::none_of(parameters, [&](const Parameter& other) { return other.name.view() == name; }))
        scope->set(name, value);
    };
    set_unless_parameter("varargs", {Values(positional, arguments.positional.end()), ListKind::tuple});
    set_unless_parameter("kwargs", std::move(arguments.named));
    return scope;
  }

  Value evaluate(const Expression& expression, Scope& scope) {
    using Kind = Expression::Kind;
    line_ = expression.line;
    const Nesting nesting;
    const auto operand = [&](std::size_t i) { return evaluate(expression.operands[i], scope); };
    switch (expression.kind) {
      case Kind::constant: return expression.value;
      case Kind::variable: {
        const Value* found = scope.find(expression.value.view());
        return found != nullptr ? *found : find_global(expression.value, now_);
      }
      case Kind::block_text: return *scope.find(block_text_name);
      case Kind::attribute: return get_attribute(operand(0), expression.value);
      case Kind::negative: return negate(operand(0));
      case Kind::logical_not: return !operand(0).truthy();
      case Kind::logical_and:
      case Kind::logical_or: {
        const Value left = operand(0);
        return left.truthy() == (expression.kind == Kind::logical_or) ? left : operand(1);
      }
      case Kind::conditional: return operand(operand(0).truthy() ? 1 : 2);
      case Kind::comparisons: return compare(expression, scope);
      case Kind::call:
      case Kind::filter:
      case Kind::test: return call(expression, scope, {});
      default: return combine(expression, scope);
    }
  }

  // The expressions that need all of their operands.
  Value combine(const Expression& expression, Scope& scope) {
    using Kind = Expression::Kind;
    Values values;
    values.reserve(expression.operands.size());
    for (const Expression& operand : expression.operands) values.push_back(evaluate(operand, scope));
    line_ = expression.line;
    switch (expression.kind) {
      case Kind::binary: return expression.apply(values[0], values[1]);
      case Kind::item: return get_item(values[0], values[1]);
      case Kind::slice: return get_slice(values[0], values[1], values[2], values[3]);
      case Kind::dict: {
        Entries entries;
        for (std::size_t i = 0; i < values.size(); i += 2) put(entries, values[i], values[i + 1]);
        return entries;
      }
      default: return {std::move(values), expression.kind == Kind::tuple ? ListKind::tuple : ListKind::list};
    }
  }

  bool compare(const Expression& chain, Scope& scope) {
    Value left = evaluate(chain.operands[0], scope);
    for (const Expression& link : std::span(chain.operands).subspan(1)) {
      Value right = evaluate(link.operands[0], scope);
      if (!link.apply(left, right).truthy()) return false;
      left = std::move(right);
    }
    return true;
  }

  // Of a function, a filter or a test. `caller` is undefined outside a call block.
  Value call(const Expression& expression, Scope& scope, const Value& caller) {
    const Value subject = evaluate(expression.operands[0], scope);
    Arguments arguments;
    for (const Expression& argument : std::span(expression.operands).subspan(1))
      add_argument(arguments, argument, scope);
    if (!caller.is_undefined()) arguments.named.emplace_back("caller", caller);
    line_ = expression.line;
    if (expression.kind == Expression::Kind::filter) return apply_filter(expression.value.view(), subject, arguments);
    if (expression.kind == Expression::Kind::test) return apply_test(expression.value.view(), subject, arguments);
    return subject.object().call(arguments);
  }

  void add_argument(Arguments& arguments, const Expression& argument, Scope& scope) {
    if (argument.kind == Expression::Kind::named) {
      put(arguments.named, argument.value, evaluate(argument.operands[0], scope));
    } else if (argument.kind != Expression::Kind::spread) {
      arguments.positional.push_back(evaluate(argument, scope));
    } else if (const Value source = evaluate(argument.operands[0], scope); argument.value.view() == "**") {
      for (const auto& [name, value] : source.dict().entries()) put(arguments.named, name, value);
    } else {
      for (const Value& item : source.items()) arguments.positional.push_back(item);
      Budget::require_room(arguments.positional.size(), sizeof(Value));
    }
  }

  std::time_t now_;
  int line_ = 1;
};

}  // namespace

Text run(const Program& program, const Entries& variables, std::time_t now) {
  Interpreter interpreter(now);
  try {
    const ScopePointer scope = inside(nullptr);
    for (const auto& [name, value] : variables) scope->set(name.view(), value);
    Text out;
    interpreter.run(program.body, scope, out);
    return out;
  } catch (const Error& error) {
    fail_at(interpreter.line(), error.what());
  }
}

}  // namespace myna::jinja
