#include "text/jinja/builtins.h"

#include <algorithm>
#include <array>
#include <string>

#include "core/error.h"
#include "text/jinja/operators.h"
#include "text/jinja/printing.h"

namespace myna::jinja {
namespace {

using Self = const Value&;
using Args = const Arguments&;
using Type = Value::Type;

constexpr std::int64_t max_range = 100'000;  // As in jinja2's sandbox.

Builtin find_in(const Builtins& builtins, std::string_view name) {
  const auto found = builtins.find(name);
  return found != builtins.end() ? found->second : nullptr;
}

Value range(Self, Args args) {
  const bool has_start = args.positional.size() > 1;
  const std::int64_t start = has_start ? args.positional[0].index() : 0;
  const std::int64_t stop = args.required(has_start ? 1 : 0, "stop").index(), step = args.get(2, "step", 1).index();
  require(step != 0, "a range's step is zero");
  Values numbers;
  for (std::int64_t number = start; step > 0 ? number < stop : number > stop; number += step) {
    require(std::ssize(numbers) < max_range, "a range has more than {} items", max_range);
    numbers.emplace_back(number);
  }
  return numbers;
}

Value raise_exception(Self, Args args) {
  std::string message(to_string(args.required(0, "message")).view().substr(0, 1000));
  std::ranges::replace(message, '\n', ' ');
  throw Error(message);
}

Value strftime_now(Self now, Args args) {
  const auto seconds = static_cast<std::time_t>(now.integer());
  std::tm time{};
  localtime_r(&seconds, &time);
  const Value format = args.required(0, "format");
  Budget::spend_on_decoding(format.text().size());
  std::array<char, 1024> buffer{};
  const std::size_t size = std::strftime(buffer.data(), buffer.size(), std::string(format.view()).c_str(), &time);
  return Text({buffer.data(), size}, !format.text().user_ranges().empty());
}

Value joiner(Self, Args args) {
  return make_function(args.get(0, "sep", ", "), [used = false](Self separator, Args) mutable {
    return std::exchange(used, true) ? separator : Value("");
  });
}

class Cycler : public Object {
 public:
  explicit Cycler(const Value& items) : Object(items), items_(items) {
    require(items.truthy(), "a cycler needs at least one item");
  }

  std::string_view type_name() const override { return "Cycler"; }

  Value attribute(const Value& name) override {
    if (name.view() == "current") return get_item(items_, *position_);
    if (name.view() != "next" && name.view() != "reset") return Value::undefined(name);
    return make_function(items_, [position = position_, resets = name.view() == "reset"](Self items, Args) {
      const std::size_t current = std::exchange(*position, resets ? 0 : (*position + 1) % items.length());
      return resets ? Value(nullptr) : get_item(items, current);
    });
  }

 private:
  Value items_;
  std::shared_ptr<std::size_t> position_ = std::make_shared<std::size_t>(0);
};

const Builtins& globals() {
  static const Builtins functions = {
      {"cycler", [](Self, Args args) -> Value { return {std::make_shared<Cycler>(args.positional)}; }},
      {"dict", [](Self, Args args) -> Value { return to_entries(args); }},
      {"joiner", joiner},
      {"namespace", [](Self, Args args) -> Value { return {std::make_shared<Namespace>(to_entries(args))}; }},
      {"raise_exception", raise_exception},
      {"range", range},
      {"strftime_now", strftime_now},
  };
  return functions;
}

template <Type Wanted>
Value has_type(Self self, Args) {
  return self.type() == Wanted;
}

Value is_iterable(Self self, Args) {
  return self.is_undefined() || self.is_string() || self.is_list() || self.is_dict();
}

Value is_sequence(Self self, Args args) {
  return is_iterable(self, args).truthy() && !self.is_list(ListKind::view) && !self.is_list(ListKind::iterator);
}

Value is_same(Self self, Args args) {
  const Value other = args.required(0, "other");
  if (self.type() != other.type()) return false;
  if (self.is_list()) return &self.list() == &other.list();
  return self.is_dict() ? &self.dict() == &other.dict() : equal(self, other);
}

bool leaves(Self number, Self divisor, int rest) { return equal(find_operator("%")(number, divisor), rest); }

// The tests that are other names for comparisons.
BinaryOperator find_comparison(std::string_view name) {
  static const std::map<std::string_view, std::string_view> symbols = {
      {"eq", "=="}, {"equalto", "=="}, {"ne", "!="},         {"lt", "<"},  {"lessthan", "<"},
      {"le", "<="}, {"gt", ">"},       {"greaterthan", ">"}, {"ge", ">="},
  };
  const auto found = symbols.find(name);
  return find_operator(found != symbols.end() ? found->second : name);
}

Value is_test(Self self, Args) { return tests().contains(self.view()) || find_comparison(self.view()) != nullptr; }

}  // namespace

const Builtins& tests() {
  static const Builtins table = {
      {"boolean", has_type<Type::boolean>},
      {"callable", [](Self self, Args) -> Value { return self.is_object() || self.is_undefined(); }},
      {"defined", [](Self self, Args) -> Value { return !self.is_undefined(); }},
      {"divisibleby", [](Self self, Args args) -> Value { return leaves(self, args.required(0, "num"), 0); }},
      {"escaped", [](Self self, Args) -> Value { return self.is_markup(); }},
      {"even", [](Self self, Args) -> Value { return leaves(self, 2, 0); }},
      {"false", [](Self self, Args) -> Value { return self.type() == Type::boolean && !self.truthy(); }},
      {"filter", [](Self self, Args) -> Value { return find_filter(self.view()) != nullptr; }},
      {"float", has_type<Type::real>},
      {"integer", has_type<Type::integer>},
      {"iterable", is_iterable},
      {"lower", [](Self self, Args) { return call_method(to_string(self), "islower"); }},
      {"mapping", has_type<Type::dict>},
      {"none", has_type<Type::none>},
      {"number", [](Self self, Args) -> Value { return self.is_number(); }},
      {"odd", [](Self self, Args) -> Value { return leaves(self, 2, 1); }},
      {"sameas", is_same},
      {"sequence", is_sequence},
      {"string", has_type<Type::string>},
      {"test", is_test},
      {"true", [](Self self, Args) -> Value { return self.type() == Type::boolean && self.truthy(); }},
      {"undefined", has_type<Type::undefined>},
      {"upper", [](Self self, Args) { return call_method(to_string(self), "isupper"); }},
  };
  return table;
}

Builtin find_method(const Value& self, std::string_view name) {
  if (self.is_string()) return find_in(string_methods(), name);
  if (self.is_list()) return find_in(list_methods(), name);
  return self.is_dict() ? find_in(dict_methods(), name) : nullptr;
}

Builtin find_filter(std::string_view name) {
  const Builtin filter = find_in(scalar_filters(), name);
  return filter != nullptr ? filter : find_in(sequence_filters(), name);
}

Value call_method(const Value& self, std::string_view name, const Arguments& arguments) {
  const Builtin method = find_method(self, name);
  if (method == nullptr) self.reject(fmt::format("a value with the method '{}'", name));
  return method(self, arguments);
}

Value apply_filter(std::string_view name, const Value& self, const Arguments& arguments) {
  const Nesting nesting;
  const Builtin filter = find_filter(name);
  require(filter != nullptr, "there is no filter '{:.80}'", name);
  return filter(self, arguments);
}

bool apply_test(std::string_view name, const Value& self, const Arguments& arguments) {
  Budget::spend(1);
  if (const Builtin test = find_in(tests(), name)) return test(self, arguments).truthy();
  const BinaryOperator compare = find_comparison(name);
  require(compare != nullptr, "there is no test '{:.80}'", name);
  return compare(self, arguments.required(0, "other")).truthy();
}

Value find_global(const Value& name, std::time_t now) {
  const Builtin function = find_in(globals(), name.view());
  return function != nullptr ? make_function(now, function) : Value::undefined(name);
}

Entries to_entries(const Arguments& arguments) {
  Entries entries;
  for (const Value& source : arguments.positional) {
    if (source.is_dict()) {
      Budget::spend(source.length() / 4);
      entries = source.dict().entries();
      continue;
    }
    for (const Value& pair : source.items()) {
      require(pair.length() == 2, "expected a key and a value, found {} items", pair.length());
      put(entries, get_item(pair, 0), get_item(pair, 1));
    }
  }
  for (const auto& [name, value] : arguments.named) put(entries, name, value);
  return entries;
}

}  // namespace myna::jinja
