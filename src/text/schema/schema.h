#pragma once

#include <deque>
#include <limits>
#include <map>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "text/schema/language.h"

namespace myna::schema {

using Json = nlohmann::ordered_json;

// Bits of a set of types. A "number" is an integer or a fraction.
enum Type : unsigned { kNull = 1, kBoolean = 2, kInteger = 4, kFraction = 8, kString = 16, kArray = 32, kObject = 64 };
constexpr unsigned kNumber = kInteger | kFraction;
constexpr unsigned kAnyType = 127;

// Of characters, items or properties.
struct Count {
  static constexpr int kAny = std::numeric_limits<int>::max();
  int min = 0, max = kAny;

  bool allows(std::size_t count) const { return std::cmp_greater_equal(count, min) && std::cmp_less_equal(count, max); }
  Count operator&(Count other) const { return {std::max(min, other.min), std::min(max, other.max)}; }
};

struct Schema;
using Schemas = std::vector<const Schema*>;

struct Choice {
  const Schema* owner;
  Schemas options;
  bool is_exclusive;  // oneOf rather than anyOf.
};

// One JSON Schema, with its keywords checked and its references followed. A null pointer allows anything.
struct Schema {
  std::string place;  // Such as #/properties/name.

  unsigned types = kAnyType;
  unsigned implied_types = 0;  // Those that its keywords speak of.
  std::optional<std::vector<const Json*>> values;
  std::set<std::string> value_keys;  // Their canonical texts.

  Schemas all_of;  // The target of $ref too.
  std::vector<Choice> choices;
  const Schema* excluded = nullptr;

  std::vector<Language> number_rules;
  std::vector<Language> string_rules;
  Count length;

  Schemas prefix_items;
  const Schema* items = nullptr;
  Count item_count;
  bool unique_items = false;

  bool lists_properties = false;
  bool is_open = false;  // A keyword was left out, which may have asked for more properties than are listed.
  std::vector<std::string> property_order;
  std::map<std::string, const Schema*> properties;
  std::vector<std::pair<Language, const Schema*>> pattern_properties;
  const Schema* additional_properties = nullptr;
  const Schema* property_names = nullptr;
  std::vector<std::string> required;
  Count property_count;

  const Schema* item(std::size_t index) const { return index < prefix_items.size() ? prefix_items[index] : items; }

  // Adds the schemas that the value of property `key` must meet.
  void add_property_schemas(const std::string& key, Schemas& schemas, Budget& budget) const;
};

// Lets a conversion leave out the keywords that it cannot enforce. That only ever admits more values.
struct Leniency {
  bool keeps_only_structure = false;  // It leaves out bounds, patterns and long enums too, which can be costly.
  std::set<std::string> omissions;    // Each names a keyword, its place and the problem.
};

// The first is the root. They point into `root`, and to one another.
std::deque<Schema> read_schemas(const Json& root, Budget& budget, Leniency* leniency);

[[noreturn]] void fail_at(const Schema& schema, std::string_view keyword, std::string_view problem);

// Notes that a keyword is left out. Without a `leniency`, that is an error.
void omit(const Schema& schema, std::string_view keyword, std::string_view problem, Leniency* leniency);

Type type_of(const Json& value);

// Equal for values that JSON Schema calls equal, such as 1 and 1.0. Numbers have no exponent.
std::string canonical_text(const Json& value);

// `schemas` and all that they include, each once.
Schemas flatten(const Schemas& schemas, Budget& budget);

// The types that all of `parts` allow.
unsigned common_types(const Schemas& parts);

bool is_valid(const Json& value, const Schema* schema, Budget& budget);

// If one of `parts` lists its values, those that are valid under all.
std::optional<std::vector<const Json*>> listed_values(const Schemas& parts, Budget& budget);

// Whether objects are written with no properties but those that `parts` list or require.
bool is_closed(const Schemas& parts);

// True only if nothing of `types` that is written for the flattened `parts` can be valid under `rival`.
bool rules_out(const Schemas& parts, unsigned types, const Schema& rival, Budget& budget);

}  // namespace myna::schema
