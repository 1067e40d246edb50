#pragma once

#include <string_view>

#include "text/jinja/value.h"

namespace myna::jinja {

using BinaryOperator = Value (*)(const Value& left, const Value& right);

// Arithmetic, `~`, the comparisons, "in" and "not in". Null for any other symbol.
BinaryOperator find_operator(std::string_view symbol);

Value add(const Value& left, const Value& right);
Value negate(const Value& number);
Value truncate(const Value& number);  // To an integer.
bool contains(const Value& container, const Value& item);

// `value.name` looks for a method first and `value[key]` for an item first; each falls back on the other.
Value get_attribute(const Value& value, const Value& name);
Value get_item(const Value& value, const Value& key);

// A bound that is left out is None.
Value get_slice(const Value& value, const Value& start, const Value& stop, const Value& step);

}  // namespace myna::jinja
