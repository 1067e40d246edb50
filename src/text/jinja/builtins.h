#pragma once

#include <ctime>
#include <map>
#include <string_view>

#include "text/jinja/value.h"

namespace myna::jinja {

// A method, a filter or a test. `self` is the value that it is applied to.
using Builtin = Value (*)(const Value& self, const Arguments& arguments);
using Builtins = std::map<std::string_view, Builtin>;

const Builtins& string_methods();
const Builtins& list_methods();
const Builtins& dict_methods();
const Builtins& scalar_filters();
const Builtins& sequence_filters();
const Builtins& tests();

// Each is null if there is none.
Builtin find_method(const Value& self, std::string_view name);
Builtin find_filter(std::string_view name);

Value call_method(const Value& self, std::string_view name, const Arguments& arguments = {});
Value apply_filter(std::string_view name, const Value& self, const Arguments& arguments = {});
bool apply_test(std::string_view name, const Value& self, const Arguments& arguments);

// A function that every template has, such as `range`; or else Undefined.
Value find_global(const Value& name, std::time_t now);

// As Python's dict(...).
Entries to_entries(const Arguments& arguments);

}  // namespace myna::jinja
