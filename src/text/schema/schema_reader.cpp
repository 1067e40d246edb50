#include <array>
#include <charconv>
#include <cmath>
#include <nlohmann/json.hpp>

#include "formats/excerpt.h"
#include "text/schema/numbers.h"
#include "text/schema/pattern.h"
#include "text/schema/schema.h"
#include "text/utf8.h"

namespace myna::schema {
namespace {

constexpr int kMaxNesting = 200;
constexpr int kMaxValues = 100'000;

bool is_one_of(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

void check_size(const Json& value, int nesting, int& values) {
  require(nesting <= kMaxNesting, "the JSON Schema nests past the limit of {} levels", kMaxNesting);
  require(++values <= kMaxValues, "the JSON Schema has more than the limit of {} values", kMaxValues);
  require(!value.is_string() || is_valid_utf8(value.get_ref<const std::string&>()), "the JSON Schema is not UTF-8");
  if (!value.is_structured()) return;
  for (auto child = value.begin(); child != value.end(); ++child) {
    require(value.is_array() || is_valid_utf8(child.key()), "the JSON Schema is not UTF-8");
    check_size(*child, nesting + 1, values);
  }
}

void expect(const Json& value, bool is_right, std::string_view kind) {
  require(is_right, "expected {}, found {}", kind, value.type_name());
}

const Json::array_t& as_array(const Json& value) {
  expect(value, value.is_array(), "an array");
  return value.get_ref<const Json::array_t&>();
}

const Json::object_t& as_object(const Json& value) {
  expect(value, value.is_object(), "an object");
  return value.get_ref<const Json::object_t&>();
}

std::string as_number(const Json& value) {
  expect(value, value.is_number(), "a number");
  return canonical_text(value);
}

std::string as_string(const Json& value) {
  expect(value, value.is_string(), "a string");
  return value.get<std::string>();
}

int as_count(const Json& value) {
  expect(value, value.is_number(), "a count");
  const auto count = value.get<double>();
  require(count >= 0 && count == std::floor(count), "expected a count, found {}", count);
  return static_cast<int>(std::min<double>(count, Count::kAny));
}

unsigned as_types(const Json& value) {
  static const std::map<std::string, unsigned> kTypes{{"null", kNull},     {"boolean", kBoolean}, {"integer", kInteger},
                                                      {"number", kNumber}, {"string", kString},   {"array", kArray},
                                                      {"object", kObject}};
  unsigned types = 0;
  if (value.is_array()) {
    for (const Json& name : value) types |= as_types(name);
    return types;
  }
  const auto found = kTypes.find(as_string(value));
  require(found != kTypes.end(), "{} is not a type", excerpt(as_string(value)));
  return found->second;
}

// OpenAPI's, and those that Rust's schemars writes. No integer of a grammar is too long for 64 unsigned bits.
struct IntegerFormat {
  const char *name, *least, *most;
};

const IntegerFormat* find_integer_format(const Json& name) {
  static constexpr auto kFormats = std::to_array<IntegerFormat>({{"int8", "-128", "127"},
                                                                 {"int16", "-32768", "32767"},
                                                                 {"int32", "-2147483648", "2147483647"},
                                                                 {"uint8", "0", "255"},
                                                                 {"uint16", "0", "65535"},
                                                                 {"uint32", "0", "4294967295"},
                                                                 {"uint64", "0", nullptr},
                                                                 {"uint", "0", nullptr}});
  const auto* found = std::ranges::find_if(kFormats, [&](const IntegerFormat& format) { return name == format.name; });
  return found != kFormats.end() ? found : nullptr;
}

std::string percent_decoded(std::string_view text) {
  std::string decoded;
  for (std::size_t at = 0; at < text.size(); ++at) {
    unsigned char byte = text[at];
    if (byte == '%' && at + 2 < text.size() &&
        std::from_chars(&text[at + 1], &text[at + 2] + 1, byte, 16).ec == std::errc()) {
      at += 2;
    }
    decoded += static_cast<char>(byte);
  }
  return decoded;
}

// Reads each schema once, from a queue, so references may form cycles and long chains.
class Reader {
 public:
  Reader(const Json& root, Budget& budget, Leniency* leniency) : root_(root), budget_(budget), leniency_(leniency) {}

  std::deque<Schema> read() && {
    schema_at(root_, "#");
    for (std::size_t index = 0; index < schemas_.size(); ++index) read_schema(schemas_[index], *sources_[index]);
    if (rebased_ != nullptr && has_references_) fail_at(*rebased_, "$id", "only the root may have one beside $ref");
    for (Schema& schema : schemas_) height(schema, 0);
    drop_inexact_exclusions();
    return std::move(schemas_);
  }

 private:
  const Schema* schema_at(const Json& source, const std::string& place) {
    expect(source, source.is_object() || source.is_boolean() || leniency_ != nullptr, "a schema");
    const auto [known, is_new] = by_source_.try_emplace(&source);
    if (is_new) {
      budget_.spend(place.size() / 4);
      known->second = &schemas_.emplace_back(Schema{.place = place});
      sources_.push_back(&source);
      links_[known->second].schema = &schemas_.back();
    }
    if (reading_ != nullptr) links_[known->second].users.push_back(reading_);
    return known->second;
  }

  Schemas schemas_at(const Json& sources, const std::string& place) {
    Schemas schemas;
    for (const Json& source : as_array(sources)) {
      schemas.push_back(schema_at(source, fmt::format("{}/{}", place, schemas.size())));
    }
    return schemas;
  }

  void read_schema(Schema& schema, const Json& source) {
    reading_ = &schema;
    if (source.is_boolean()) {
      if (!source.get<bool>()) schema.types = 0;
      return;
    }
    if (!source.is_object())
      return loosen(schema, "type", fmt::format("expected a schema, found {}", source.type_name()));
    bool lost_patterns = false;
    for (auto entry = source.begin(); entry != source.end(); ++entry) {
      const Keyword keyword{entry.key(), *entry, source, schema.place + "/" + entry.key()};
      budget_.spend(4 + keyword.place.size() / 64);
      try {
        if (leniency_ != nullptr) require_affordable(keyword);
        read_general(schema, keyword);
        if (read_for_numbers(schema, keyword)) schema.implied_types |= kNumber;
        if (read_for_strings(schema, keyword)) schema.implied_types |= kString;
        if (read_for_arrays(schema, keyword)) schema.implied_types |= kArray;
        if (read_for_objects(schema, keyword)) schema.implied_types |= kObject;
      } catch (const Error& error) {
        loosen(schema, keyword.name, error.what());
        schema.is_open |= keyword.value != false;
        lost_patterns |= keyword.name == "patternProperties";
      }
    }
    if (!lost_patterns) return;
    // Without all the patterns, it is not known which properties are additional.
    schema.pattern_properties.clear();
    schema.additional_properties = nullptr;
  }

  void loosen(Schema& schema, std::string_view keyword, std::string_view problem) {
    omit(schema, keyword, problem, leniency_);
    schema.implied_types = kAnyType;
    loosened_.push_back(&schema);
  }

  // A schema that admits too much would rule out too much under "not", or as a rival in "oneOf".
  void drop_inexact_exclusions() {
    std::set<const Schema*> inexact;
    while (!loosened_.empty()) {
      const Schema* schema = loosened_.back();
      loosened_.pop_back();
      if (inexact.insert(schema).second) std::ranges::copy(links_[schema].users, std::back_inserter(loosened_));
    }
    const auto is_inexact = [&](const Schema* schema) { return inexact.contains(schema); };
    for (Schema& schema : schemas_) {
      if (is_inexact(schema.excluded)) schema.excluded = nullptr;
      for (Choice& choice : schema.choices) choice.is_exclusive &= std::ranges::none_of(choice.options, is_inexact);
    }
  }

  struct Keyword {
    const std::string& name;
    const Json& value;
    const Json& siblings;
    std::string place;
  };

  // A generous maximum is better left out than met by stopping sooner, which would cut a long argument short.
  void require_affordable(const Keyword& keyword) const {
    constexpr std::size_t kLongEnum = 100;
    const auto& [name, value, siblings, place] = keyword;
    require(!is_one_of(name, {"maxLength", "maxItems", "maxProperties"}) || as_count(value) <= gbnf::kMaxRepetitions,
            "it is past the limit of {}", gbnf::kMaxRepetitions);
    const bool is_costly = name.starts_with("min") || name.starts_with("max") || name.starts_with("exclusive") ||
                           is_one_of(name, {"multipleOf", "pattern", "format", "patternProperties", "propertyNames"}) ||
                           (name == "enum" && value.size() > kLongEnum);
    require(!is_costly || !leniency_->keeps_only_structure, "it is too costly");
  }

  // Where a pattern may be left out, it must not use up the work that the other keywords need.
  Language read_pattern(const std::string& pattern) {
    Budget share(budget_, leniency_ != nullptr ? 4 : 1);
    return pattern_language(pattern, share);
  }

  // A keyword that no draft defines as a constraint is an annotation.
  void read_general(Schema& schema, const Keyword& keyword) {
    const auto& [name, value, siblings, place] = keyword;
    require(!is_one_of(name, {"if", "contains", "dependencies", "dependentRequired", "dependentSchemas",
                              "unevaluatedItems", "unevaluatedProperties", "$dynamicRef", "$recursiveRef"}),
            "it cannot be enforced");
    if (name == "type") schema.types &= as_types(value);
    if (name == "const") restrict_values(schema, {&value, 1});
    if (name == "enum") restrict_values(schema, as_array(value));
    if (name == "$ref") schema.all_of.push_back(resolve(as_string(value)));
    if (name == "$id" && &siblings != &root_ && !as_string(value).starts_with('#')) rebased_ = &schema;
    if (name == "allOf") std::ranges::copy(schemas_at(value, place), std::back_inserter(schema.all_of));
    if (name == "anyOf" || name == "oneOf")
      schema.choices.push_back({&schema, schemas_at(value, place), name == "oneOf"});
    if (name == "not" && value.is_object() && value.empty()) schema.types = 0;
    if (name == "not") schema.excluded = schema_at(value, place);
  }

  static void restrict_values(Schema& schema, std::span<const Json> values) {
    std::vector<const Json*> kept;
    std::set<std::string> keys;
    for (const Json& value : values) {
      const std::string key = canonical_text(value);
      if ((!schema.values || schema.value_keys.contains(key)) && keys.insert(key).second) kept.push_back(&value);
    }
    schema.values = std::move(kept);
    schema.value_keys = std::move(keys);
  }

  const Schema* resolve(const std::string& reference) {
    require(reference == "#" || reference.starts_with("#/"), "expected a pointer into this schema, found {}",
            excerpt(reference));
    has_references_ = true;
    try {
      return schema_at(root_.at(Json::json_pointer(percent_decoded(reference.substr(1)))), reference);
    } catch (const Json::exception&) {
      fail("there is nothing at {}", excerpt(reference));
    }
  }

  bool read_for_numbers(Schema& schema, const Keyword& keyword) {
    const auto& [name, value, siblings, place] = keyword;
    const auto add = [&](const Bound& bound) { schema.number_rules.push_back(numbers_within(bound, budget_)); };
    if (name == "minimum" || name == "maximum") {
      // In draft 4 and OpenAPI 3.0, the exclusive keywords are flags on these.
      const auto flag = siblings.find(name == "minimum" ? "exclusiveMinimum" : "exclusiveMaximum");
      add({as_number(value), name == "minimum" ? 1 : -1, flag != siblings.end() && *flag == true});
    } else if (name == "exclusiveMinimum" || name == "exclusiveMaximum") {
      if (!value.is_boolean()) add({as_number(value), name == "exclusiveMinimum" ? 1 : -1, true});
    } else if (name == "multipleOf") {
      schema.number_rules.push_back(multiples_of(as_number(value), budget_));
    } else if (const IntegerFormat* format = name == "format" ? find_integer_format(value) : nullptr) {
      add({format->least, 1, false});
      if (format->most != nullptr) add({format->most, -1, false});
    } else {
      return false;
    }
    return true;
  }

  bool read_for_strings(Schema& schema, const Keyword& keyword) {
    const auto& [name, value, siblings, place] = keyword;
    if (name == "pattern") {
      schema.string_rules.push_back(read_pattern(as_string(value)));
    } else if (name == "format") {
      const std::string format = as_string(value);
      // These say how a value is stored or shown.
      if (is_one_of(format, {"int", "int64", "float", "double", "binary", "password", "path"})) return false;
      if (find_integer_format(value) != nullptr) return false;
      auto known = formats_.find(format);
      if (known == formats_.end()) known = formats_.emplace(format, format_language(format, budget_)).first;
      budget_.spend(known->second.states.size() * known->second.cuts.size());
      schema.string_rules.push_back(known->second);
    } else {
      return read_count(schema.length, keyword, "minLength", "maxLength");
    }
    return true;
  }

  bool read_for_arrays(Schema& schema, const Keyword& keyword) {
    const auto& [name, value, siblings, place] = keyword;
    if (name == "prefixItems" || (name == "items" && value.is_array())) {
      require(schema.prefix_items.empty(), "the items are listed twice");
      schema.prefix_items = schemas_at(value, place);
    } else if (name == "items" ||
               (name == "additionalItems" && siblings.contains("items") && siblings["items"].is_array())) {
      schema.items = schema_at(value, place);
    } else if (name == "uniqueItems") {
      expect(value, value.is_boolean(), "a boolean");
      schema.unique_items = value.get<bool>();
    } else {
      return read_count(schema.item_count, keyword, "minItems", "maxItems");
    }
    return true;
  }

  bool read_for_objects(Schema& schema, const Keyword& keyword) {
    const auto& [name, value, siblings, place] = keyword;
    if (name == "properties") {
      schema.lists_properties = true;
      for (const auto& [key, source] : as_object(value)) {
        schema.property_order.push_back(key);
        schema.properties[key] = schema_at(source, fmt::format("{}/{}", place, key));
      }
    } else if (name == "patternProperties") {
      for (const auto& [key, source] : as_object(value)) {
        schema.pattern_properties.emplace_back(read_pattern(key), schema_at(source, fmt::format("{}/{}", place, key)));
      }
    } else if (name == "additionalProperties") {
      schema.additional_properties = schema_at(value, place);
    } else if (name == "propertyNames") {
      schema.property_names = schema_at(value, place);
    } else if (name == "required") {
      for (const Json& key : as_array(value)) schema.required.push_back(as_string(key));
    } else {
      return read_count(schema.property_count, keyword, "minProperties", "maxProperties");
    }
    return true;
  }

  static bool read_count(Count& count, const Keyword& keyword, std::string_view min, std::string_view max) {
    constexpr int kMaxMinimum = 10'000;
    if (keyword.name != min && keyword.name != max) return false;
    const int given = as_count(keyword.value);
    require(keyword.name == max || given <= kMaxMinimum, "{} is past the limit of {}", given, kMaxMinimum);
    (keyword.name == min ? count.min : count.max) = given;
    return true;
  }

  // Of the schemas that apply to the same value. A cycle among them has no meaning, and shows as endless depth.
  int height(Schema& schema, int depth) {
    constexpr int kMaxHeight = 32;
    if (const auto known = heights_.find(&schema); known != heights_.end()) return known->second;
    int result = depth > kMaxHeight ? depth : 0;
    Schemas parts = schema.all_of;
    for (const Choice& choice : schema.choices) parts.insert(parts.end(), choice.options.begin(), choice.options.end());
    if (schema.excluded != nullptr) parts.push_back(schema.excluded);
    for (const Schema* part : parts) {
      if (result <= kMaxHeight) result = std::max(result, height(*links_[part].schema, depth + 1) + 1);
    }
    if (result > kMaxHeight) {
      loosen(schema, "$ref",
             fmt::format("it leads to itself, or through more than {} schemas for one value", kMaxHeight));
      schema.is_open = true;
      schema.all_of.clear();
      schema.choices.clear();
      schema.excluded = nullptr;
      result = 0;
    }
    return heights_[&schema] = result;
  }

  struct Links {
    Schema* schema = nullptr;  // The same, but free to change.
    Schemas users;             // Those that hold it or refer to it.
  };

  const Json& root_;
  Budget& budget_;
  Leniency* leniency_;
  std::map<const Schema*, Links> links_;
  const Schema* reading_ = nullptr;
  Schemas loosened_;
  std::deque<Schema> schemas_;
  std::vector<const Json*> sources_;
  std::map<const Json*, const Schema*> by_source_;
  std::map<std::string, Language> formats_;
  std::map<const Schema*, int> heights_;
  const Schema* rebased_ = nullptr;
  bool has_references_ = false;
};

}  // namespace

std::deque<Schema> read_schemas(const Json& root, Budget& budget, Leniency* leniency) {
  require(root.is_object() || root.is_boolean(), "expected a JSON Schema to be an object, found {}", root.type_name());
  int values = 0;
  check_size(root, 0, values);
  return Reader(root, budget, leniency).read();
}

void fail_at(const Schema& schema, std::string_view keyword, std::string_view problem) {
  fail("JSON Schema, {} at {}: {}", excerpt(keyword), excerpt(schema.place), problem);
}

void omit(const Schema& schema, std::string_view keyword, std::string_view problem, Leniency* leniency) {
  if (leniency == nullptr) fail_at(schema, keyword, problem);
  leniency->omissions.insert(fmt::format("{} at {}: {}", excerpt(keyword), excerpt(schema.place), problem));
}

}  // namespace myna::schema
