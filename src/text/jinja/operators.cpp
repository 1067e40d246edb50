#include "text/jinja/operators.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "core/error.h"
#include "text/jinja/builtins.h"
#include "text/jinja/printing.h"

namespace myna::jinja {
namespace {

// Results stay below this, so that no sum of two overflows.
constexpr double integer_limit = 0x1p125;

void require_in_range(double estimate) {
  require(std::abs(estimate) < integer_limit, "an integer is too large: {}", estimate);
}

template <class Operation>
Value arithmetic(const Value& left, const Value& right, Operation operation) {
  const double real = operation(left.real(), right.real());
  if (!left.is_whole() || !right.is_whole()) return real;
  require_in_range(real);
  return operation(left.integer(), right.integer());
}

Value concatenate(const Value& left, const Value& right) {
  Text text;
  print(text, left);
  print(text, right);
  return text;
}

Value repeat(const Value& sequence, std::int64_t times) {
  const std::size_t size = sequence.is_string() ? sequence.text().size() : sequence.length() * sizeof(Value);
  if (size == 0 || times < 0) times = 0;
  Budget::require_room(times, size);
  Budget::spend(times / 4);
  if (sequence.is_string()) {
    Text text;
    while (times-- > 0) text.append(sequence.text());
    return text;
  }
  Values items;
  while (times-- > 0) items.insert(items.end(), sequence.list().items().begin(), sequence.list().items().end());
  return {std::move(items), sequence.list().kind()};
}

Value subtract(const Value& left, const Value& right) { return arithmetic(left, right, std::minus{}); }

Value multiply(const Value& left, const Value& right) {
  if (left.is_string() || left.is_list()) return repeat(left, right.index());
  if (right.is_string() || right.is_list()) return repeat(right, left.index());
  return arithmetic(left, right, std::multiplies{});
}

Value divide(const Value& left, const Value& right) {
  require(right.real() != 0, "division by zero");
  return left.real() / right.real();
}

// The remainder has the sign of the divisor.
Value modulo(const Value& left, const Value& right) {
  if (left.is_string()) return format_with_percent(left.text(), right);
  require(right.real() != 0, "division by zero");
  const Value rest = left.is_whole() && right.is_whole() ? Value(left.integer() % right.integer())
                                                         : Value(std::fmod(left.real(), right.real()));
  return rest.truthy() && (rest.real() < 0) != (right.real() < 0) ? add(rest, right) : rest;
}

Value floor_divide(const Value& left, const Value& right) {
  if (!left.is_number()) left.reject("a number");
  const Value multiple = subtract(left, modulo(left, right));
  if (multiple.is_whole()) return multiple.integer() / right.integer();
  return std::round(multiple.real() / right.real());
}

Value power(const Value& base, const Value& exponent) {
  const double real = std::pow(base.real(), exponent.real());
  if (!base.is_whole() || !exponent.is_whole() || exponent.integer() < 0) return real;
  require_in_range(real);
  if (std::abs(real) <= 1) return truncate(real);
  Integer result = 1;
  for (Integer i = 0; i < exponent.integer(); ++i) result *= base.integer();
  return result;
}

bool has_positions(const Value& value) {
  return value.is_string() || value.is_list(ListKind::list) || value.is_list(ListKind::tuple);
}

Value find_item(const Value& value, const Value& key) {
  if (value.is_dict()) {
    const Value* found = value.dict().find(key);
    return found != nullptr ? *found : Value::undefined(key);
  }
  if (!has_positions(value) || !key.is_whole()) return Value::undefined(key);
  const auto size = static_cast<std::int64_t>(value.length());
  const std::int64_t position = key.index() < 0 ? key.index() + size : key.index();
  if (position < 0 || position >= size) return {};
  return value.is_list() ? value.list().items()[position] : get_slice(value, position, position + 1, nullptr);
}

Value find_attribute(const Value& value, const Value& name) {
  if (value.is_undefined()) value.reject("a value to look into");
  if (!name.is_string()) return {};
  if (value.is_object()) return value.object().attribute(name);
  const Builtin method = find_method(value, name.view());
  return method != nullptr ? make_function(value, method) : Value::undefined(name);
}

struct Positions {
  std::int64_t first = 0, step = 1, count = 0;
};

Positions slice_positions(std::int64_t size, const Value& start, const Value& stop, const Value& stride) {
  const std::int64_t step = stride.is_none() ? 1 : stride.index();
  require(step != 0, "a slice's step is zero");
  const std::int64_t lowest = step > 0 ? 0 : -1, highest = lowest + size;
  const auto resolve = [&](const Value& bound, std::int64_t fallback) {
    if (bound.is_none()) return fallback;
    return std::clamp(bound.index() < 0 ? bound.index() + size : bound.index(), lowest, highest);
  };
  const std::int64_t first = resolve(start, step > 0 ? lowest : highest);
  const std::int64_t end = resolve(stop, step > 0 ? highest : lowest);
  return {first, step, std::max<std::int64_t>(0, (end - first + step + (step > 0 ? -1 : 1)) / step)};
}

}  // namespace

BinaryOperator find_operator(std::string_view symbol) {
  using Operand = const Value&;
  static const std::map<std::string_view, BinaryOperator> operators = {
      {"+", add},
      {"-", subtract},
      {"*", multiply},
      {"/", divide},
      {"//", floor_divide},
      {"%", modulo},
      {"**", power},
      {"~", concatenate},
      {"==", [](Operand a, Operand b) -> Value { return equal(a, b); }},
      {"!=", [](Operand a, Operand b) -> Value { return !equal(a, b); }},
      {"<", [](Operand a, Operand b) -> Value { return less(a, b); }},
      {">", [](Operand a, Operand b) -> Value { return less(b, a); }},
      {"<=", [](Operand a, Operand b) -> Value { return less(a, b) || equal(a, b); }},
      {">=", [](Operand a, Operand b) -> Value { return less(b, a) || equal(a, b); }},
      {"in", [](Operand a, Operand b) -> Value { return contains(b, a); }},
      {"not in", [](Operand a, Operand b) -> Value { return !contains(b, a); }},
  };
  const auto found = operators.find(symbol);
  return found != operators.end() ? found->second : nullptr;
}

Value add(const Value& left, const Value& right) {
  if (left.is_string()) {
    if (!right.is_string()) right.reject("a string to add to a string");
    if (!left.is_markup() && !right.is_markup()) return concatenate(left, right);
    return Value::markup(concatenate(escape(left), escape(right)).text());
  }
  if (!left.is_list()) return arithmetic(left, right, std::plus{});
  Values items = left.list().items();
  items.insert(items.end(), right.list().items().begin(), right.list().items().end());
  return {std::move(items), left.list().kind()};
}

Value negate(const Value& number) { return number.is_whole() ? Value(-number.integer()) : Value(-number.real()); }

Value truncate(const Value& number) {
  if (number.is_whole()) return number.integer();
  require_in_range(number.real());
  return static_cast<Integer>(number.real());
}

bool contains(const Value& container, const Value& item) {
  if (container.is_string()) return search(container.view(), item.view()) != Text::npos;
  if (container.is_dict()) return container.dict().find(item) != nullptr;
  return std::ranges::any_of(container.items(), [&](const Value& other) { return equal(item, other); });
}

Value get_attribute(const Value& value, const Value& name) {
  const Value attribute = find_attribute(value, name);
  return attribute.is_undefined() ? find_item(value, name) : attribute;
}

Value get_item(const Value& value, const Value& key) {
  const Value item = find_item(value, key);
  return item.is_undefined() ? find_attribute(value, key) : item;
}

Value get_slice(const Value& value, const Value& start, const Value& stop, const Value& step) {
  if (!has_positions(value)) value.reject("a string or a list to slice");
  if (value.is_list()) {
    const Values& all = value.list().items();
    const Positions at = slice_positions(std::ssize(all), start, stop, step);
    Values items(at.count);
    for (std::int64_t i = 0; i < at.count; ++i) items[i] = all[at.first + i * at.step];
    return {std::move(items), value.list().kind()};
  }
  const auto offsets = character_offsets(value.view());
  const Positions at = slice_positions(std::ssize(offsets) - 1, start, stop, step);
  if (at.step == 1) return value.text().slice(offsets[at.first], offsets[at.first + at.count]);
  Text text;
  for (std::int64_t i = 0, position = at.first; i < at.count; ++i, position += at.step) {
    text.append(value.text(), offsets[position], offsets[position + 1]);
  }
  return text;
}

}  // namespace myna::jinja
