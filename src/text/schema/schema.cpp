#include "text/schema/schema.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <nlohmann/json.hpp>

#include "text/schema/numbers.h"
#include "text/utf8.h"

namespace myna::schema {
namespace {

// The shortest digits that give the same double, with the point moved to where the exponent puts it.
std::string decimal_text(double number) {
  if (number == 0) return "0";
  std::string shortest = fmt::format("{}", std::abs(number));
  if (const std::size_t mark = shortest.find('e'); mark != std::string::npos) {
    const int exponent = std::stoi(shortest.substr(mark + 1));
    shortest.resize(mark);
    std::erase(shortest, '.');
    if (exponent < 0) shortest = "0." + std::string(-exponent - 1, '0') + shortest;
    if (exponent > 0) shortest.resize(exponent + 1, '0');
  }
  return number < 0 ? "-" + shortest : shortest;
}

bool all_contain(const std::vector<Language>& languages, const std::string& text) {
  return std::ranges::all_of(languages, [&](const Language& language) { return language.contains(text); });
}

bool is_valid_under_all(const Json& value, const Schemas& schemas, Budget& budget) {
  return std::ranges::all_of(schemas, [&](const Schema* schema) { return is_valid(value, schema, budget); });
}

bool is_valid_array(const Json& array, const Schema& schema, Budget& budget) {
  std::set<std::string> seen;
  for (std::size_t index = 0; index < array.size(); ++index) {
    if (!is_valid(array[index], schema.item(index), budget)) return false;
    if (schema.unique_items && !seen.insert(canonical_text(array[index])).second) return false;
  }
  return schema.item_count.allows(array.size());
}

bool is_valid_object(const Json& object, const Schema& schema, Budget& budget) {
  for (auto entry = object.begin(); entry != object.end(); ++entry) {
    Schemas schemas;
    schema.add_property_schemas(entry.key(), schemas, budget);
    if (!is_valid_under_all(*entry, schemas, budget) || !is_valid(entry.key(), schema.property_names, budget))
      return false;
  }
  budget.spend(schema.required.size() * object.size() / 8);
  return schema.property_count.allows(object.size()) &&
         std::ranges::all_of(schema.required, [&](const std::string& key) { return object.contains(key); });
}

bool requires_property(const Schemas& parts, const std::string& key) {
  return std::ranges::any_of(parts, [&](const Schema* part) { return std::ranges::count(part->required, key) > 0; });
}

bool rules_out_objects(const Schemas& parts, const Schema& rival, Budget& budget, int depth);
bool rules_out(const Schemas& parts, unsigned types, const Schema& rival, Budget& budget, int depth);

bool have_no_common_text(const Schemas& parts, const Schema& rival, Type type, Budget& budget) {
  const auto rules = type == kString ? &Schema::string_rules : &Schema::number_rules;
  if ((rival.*rules).empty()) return false;
  Language common = type == kString ? any_text() : plain_numbers(type == kFraction);
  for (const Language& rule : rival.*rules) common = intersection(common, rule, budget);
  bool is_restricted = type == kString;  // A number without rules may be written in forms that are not plain.
  for (const Schema* part : parts) {
    for (const Language& rule : part->*rules) common = intersection(common, rule, budget);
    is_restricted = is_restricted || !(part->*rules).empty();
  }
  return is_restricted && common.empty();
}

bool rules_out_type(const Schemas& parts, Type type, const Schema& rival, Budget& budget, int depth) {
  // Where fractions are allowed, 1.0 may be written, which is an integer.
  if ((rival.types & (type == kFraction ? kNumber : type)) == 0) return true;
  const auto is_other_type = [&](const Json* value) {
    return (type_of(*value) & (type == kFraction ? kNumber : type)) == 0;
  };
  if (rival.values) budget.spend(rival.values->size());
  if (rival.values && std::ranges::all_of(*rival.values, is_other_type)) return true;

  const auto is_ruled_out = [&](const Schema* other) { return rules_out(parts, type, *other, budget, depth); };
  if (std::ranges::any_of(rival.all_of, is_ruled_out)) return true;
  for (const Choice& choice : rival.choices) {
    if (std::ranges::all_of(choice.options, is_ruled_out)) return true;
  }
  if (type == kObject) return rules_out_objects(parts, rival, budget, depth);
  return (type & (kString | kNumber)) != 0 && have_no_common_text(parts, rival, type, budget);
}

// By a property that is never written, or by a required one that tells them apart.
bool rules_out_objects(const Schemas& parts, const Schema& rival, Budget& budget, int depth) {
  constexpr int kMaxDepth = 4;
  for (const Schema* part : parts) budget.spend((1 + rival.required.size()) * (1 + part->required.size() / 8));
  for (const std::string& key : rival.required) {
    const bool is_listed =
        std::ranges::any_of(parts, [&](const Schema* part) { return part->properties.contains(key); });
    // Further in, the choices among `parts` are still open, and may list more.
    const bool is_settled =
        depth == 0 || std::ranges::all_of(parts, [](const Schema* part) { return part->choices.empty(); });
    if (is_settled && is_closed(parts) && !is_listed && !requires_property(parts, key)) return true;
  }
  if (depth == kMaxDepth) return false;
  std::vector<std::string> keys = rival.required;
  for (const Schema* part : parts) keys.insert(keys.end(), part->required.begin(), part->required.end());
  return std::ranges::any_of(keys, [&](const std::string& key) {
    Schemas ours, theirs;
    for (const Schema* part : parts) part->add_property_schemas(key, ours, budget);
    rival.add_property_schemas(key, theirs, budget);
    ours = flatten(ours, budget);
    return std::ranges::any_of(
        theirs, [&](const Schema* other) { return rules_out(ours, common_types(ours), *other, budget, depth + 1); });
  });
}

bool rules_out(const Schemas& parts, unsigned types, const Schema& rival, Budget& budget, int depth) {
  budget.spend(parts.size() + 1);
  if (const auto values = listed_values(parts, budget)) {
    return std::ranges::none_of(*values, [&](const Json* value) { return is_valid(*value, &rival, budget); });
  }
  return std::ranges::all_of(
      std::array{kNull, kBoolean, kInteger, kFraction, kString, kArray, kObject},
      [&](Type type) { return (types & type) == 0 || rules_out_type(parts, type, rival, budget, depth); });
}

}  // namespace

void Schema::add_property_schemas(const std::string& key, Schemas& schemas, Budget& budget) const {
  budget.spend((1 + pattern_properties.size()) * (1 + key.size() / 4));
  const std::size_t before = schemas.size();
  if (const auto listed = properties.find(key); listed != properties.end()) schemas.push_back(listed->second);
  for (const auto& [keys, schema] : pattern_properties) {
    if (keys.contains(key)) schemas.push_back(schema);
  }
  if (schemas.size() == before && additional_properties != nullptr) schemas.push_back(additional_properties);
}

Type type_of(const Json& value) {
  if (value.is_number()) return canonical_text(value).find('.') == std::string::npos ? kInteger : kFraction;
  if (value.is_structured()) return value.is_array() ? kArray : kObject;
  if (value.is_string()) return kString;
  return value.is_null() ? kNull : kBoolean;
}

std::string canonical_text(const Json& value) {
  if (value.is_number_float()) return decimal_text(value.get<double>());
  if (!value.is_structured()) return value.dump();
  std::vector<std::string> items;
  for (auto item = value.begin(); item != value.end(); ++item) {
    items.push_back((value.is_object() ? Json(item.key()).dump() + ":" : "") + canonical_text(*item));
  }
  if (value.is_array()) return fmt::format("[{}]", fmt::join(items, ","));
  std::ranges::sort(items);
  return fmt::format("{{{}}}", fmt::join(items, ","));
}

Schemas flatten(const Schemas& schemas, Budget& budget) {
  Schemas parts;
  std::set<const Schema*> seen{nullptr};
  for (Schemas pending(schemas.rbegin(), schemas.rend()); !pending.empty();) {
    const Schema* schema = pending.back();
    pending.pop_back();
    budget.spend(4);
    if (!seen.insert(schema).second) continue;
    parts.push_back(schema);
    pending.insert(pending.end(), schema->all_of.rbegin(), schema->all_of.rend());
  }
  return parts;
}

unsigned common_types(const Schemas& parts) {
  unsigned types = kAnyType;
  for (const Schema* part : parts) types &= part->types;
  return types;
}

bool is_valid(const Json& value, const Schema* schema, Budget& budget) {
  if (schema == nullptr) return true;
  const std::string text = canonical_text(value);
  budget.spend(4 + text.size() / 8);
  if ((schema->types & type_of(value)) == 0 || (schema->values && !schema->value_keys.contains(text))) return false;
  if (!is_valid_under_all(value, schema->all_of, budget)) return false;
  if (schema->excluded != nullptr && is_valid(value, schema->excluded, budget)) return false;
  for (const Choice& choice : schema->choices) {
    const auto met =
        std::ranges::count_if(choice.options, [&](const Schema* each) { return is_valid(value, each, budget); });
    if (met == 0 || (choice.is_exclusive && met > 1)) return false;
  }
  if (value.is_number()) return all_contain(schema->number_rules, text);
  if (value.is_array()) return is_valid_array(value, *schema, budget);
  if (value.is_object()) return is_valid_object(value, *schema, budget);
  if (!value.is_string()) return true;
  const auto& string = value.get_ref<const std::string&>();
  return schema->length.allows(count_characters(string)) && all_contain(schema->string_rules, string);
}

std::optional<std::vector<const Json*>> listed_values(const Schemas& parts, Budget& budget) {
  const auto lister = std::ranges::find_if(parts, [](const Schema* part) { return part->values.has_value(); });
  if (lister == parts.end()) return std::nullopt;
  std::vector<const Json*> values = *(*lister)->values;
  std::erase_if(values, [&](const Json* value) { return !is_valid_under_all(*value, parts, budget); });
  return values;
}

bool is_closed(const Schemas& parts) {
  const auto asks_for_more = [](const Schema* part) {
    return part->is_open || !part->pattern_properties.empty() ||
           (part->additional_properties != nullptr && part->additional_properties->types != 0);
  };
  return std::ranges::any_of(parts, &Schema::lists_properties) && std::ranges::none_of(parts, asks_for_more);
}

bool rules_out(const Schemas& parts, unsigned types, const Schema& rival, Budget& budget) {
  return rules_out(parts, types, rival, budget, 0);
}

}  // namespace myna::schema
