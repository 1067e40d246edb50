#include "text/schema/json_schema.h"

#include <array>
#include <nlohmann/json.hpp>
#include <tuple>
#include <utility>

#include "text/schema/notation.h"
#include "text/schema/numbers.h"
#include "text/schema/schema.h"

namespace myna {
namespace schema {
namespace {

// Writes a rule for the values that meet several schemas at once, which is what allOf, $ref and the keywords beside
// an anyOf come to. A rule may leave out some valid texts, but admits an invalid one only where a
// keyword is omitted.
class Compiler {
 public:
  Compiler(GbnfBuilder& builder, Budget& budget, Leniency* leniency)
      : builder_(builder), budget_(budget), leniency_(leniency) {}

  // Only for those of the values that have one of `types`.
  Rule value(const Schemas& schemas, Notation& notation, unsigned types) {
    constexpr int kMaxDepth = 200;
    const Schemas parts = flatten(schemas, budget_);
    const auto [known, is_new] = entries_.try_emplace({std::set(parts.begin(), parts.end()), &notation, types});
    Entry& entry = known->second;
    if (entry.is_done) return entry.rule;
    if (!is_new) return entry.rule ? entry.rule : entry.rule = builder_.declare_rule("recursive");

    require(++depth_ <= kMaxDepth, "the JSON Schema nests past the limit of {} levels", kMaxDepth);
    const Rule rule = choose(parts, notation, types, {});
    --depth_;
    if (entry.rule && !rule) fail_at(*parts.front(), "$ref", "it refers to itself, and no value can be written for it");
    if (entry.rule) builder_.define_rule(*entry.rule, *rule);
    entry = {rule, true};
    return rule;
  }

 private:
  struct Entry {
    Rule rule;  // Before it is done, the name that recursion has asked for.
    bool is_done = false;
  };

  using Decisions = std::map<const Choice*, std::size_t>;

  Notation::Values values_of(const Schemas& schemas) {
    return [this, schemas](Notation& notation, unsigned types) { return value(schemas, notation, types); };
  }

  // Takes each option of each anyOf and oneOf in turn.
  Rule choose(const Schemas& parts, Notation& notation, unsigned types, const Decisions& decisions) {
    constexpr std::size_t kMaxDecisions = 16;
    if ((common_types(parts) & types) == 0) return std::nullopt;
    if (const auto values = listed_values(parts, budget_)) return listed(*values, notation, types);
    for (const Schema* part : parts) {
      for (const Choice& choice : part->choices) {
        if (decisions.contains(&choice)) continue;
        if (decisions.size() == kMaxDecisions) fail_at(*part, "anyOf", "more than 16 choices apply to one value");
        std::vector<Rule> options;
        for (const Schema* option : choice.options) {
          Schemas narrowed = parts;
          narrowed.push_back(option);
          Decisions made = decisions;
          made[&choice] = options.size();
          options.push_back(choose(flatten(narrowed, budget_), notation, types, made));
        }
        return notation.either("choice", options);
      }
    }
    return typed(parts, notation, types, decisions);
  }

  static Rule listed(const std::vector<const Json*>& values, Notation& notation, unsigned types) {
    std::vector<Rule> options;
    for (const Json* each : values) {
      if (type_of(*each) & types) options.push_back(notation.literal(*each));
    }
    return notation.either("enum", options);
  }

  Rule typed(const Schemas& parts, Notation& notation, unsigned wanted, const Decisions& decisions) {
    budget_.spend(64);
    unsigned types = common_types(parts), implied = 0;
    for (const Schema* part : parts) implied |= part->implied_types;
    if (types == kAnyType && implied != 0) types = implied;
    types &= wanted;

    std::vector<Rule> options;
    const auto add = [&](unsigned type, const Rule& rule) {
      if (rule) check_exclusions(parts, types & type, decisions);
      options.push_back(rule);
    };
    if (types & kNull) add(kNull, notation.literal(nullptr));
    if (types & kBoolean)
      add(kBoolean, notation.either("boolean", std::array{notation.literal(true), notation.literal(false)}));
    if (types & kNumber) add(kNumber, number(parts, notation, (types & kFraction) != 0));
    if (types & kString) {
      const Strings strings = allowed_strings(parts);
      add(kString, notation.string(strings.texts ? &*strings.texts : nullptr, strings.length));
    }
    if (types & kArray) add(kArray, array(parts, notation));
    if (types & kObject) add(kObject, object(parts, notation));
    return notation.either("value", options);
  }

  // A grammar cannot say what a value must not be, so that has to follow from what it is.
  void check_exclusions(const Schemas& parts, unsigned types, const Decisions& decisions) {
    for (const Schema* part : parts) {
      if (part->excluded != nullptr && !rules_out(parts, types, *part->excluded, budget_)) {
        omit(*part, "not", "it cannot be enforced", leniency_);
      }
    }
    for (const auto& [choice, taken] : decisions) {
      for (std::size_t other = 0; choice->is_exclusive && other < choice->options.size(); ++other) {
        if (other == taken || rules_out(parts, types, *choice->options[other], budget_)) continue;
        omit(*choice->owner, "oneOf",
             fmt::format("options {} and {} may overlap, which cannot be enforced; use anyOf", std::min(taken, other),
                         std::max(taken, other)),
             leniency_);
        break;
      }
    }
  }

  Rule number(const Schemas& parts, Notation& notation, bool with_fractions) {
    std::optional<Language> texts;
    for (const Schema* part : parts) {
      for (const Language& rule : part->number_rules) {
        texts = intersection(texts ? *texts : plain_numbers(with_fractions), rule, budget_);
      }
    }
    return texts ? notation.number(*texts) : notation.any_number(with_fractions);
  }

  struct Strings {
    std::optional<Language> texts;  // Any, if there is none.
    Count length;
  };

  Strings allowed_strings(const Schemas& parts, std::optional<Language> texts = {}) {
    Count length;
    for (const Schema* part : parts) {
      length = length & part->length;
      for (const Language& rule : part->string_rules) texts = texts ? intersection(*texts, rule, budget_) : rule;
    }
    return {std::move(texts), length};
  }

  Rule array(const Schemas& parts, Notation& notation) {
    Count count;
    std::size_t leading_count = 0;
    for (const Schema* part : parts) {
      count = count & part->item_count;
      leading_count = std::max(leading_count, part->prefix_items.size());
    }
    const auto item = [&](std::size_t index) {
      Schemas schemas;
      for (const Schema* part : parts) schemas.push_back(part->item(index));
      return schemas;
    };
    const auto unique = std::ranges::find_if(parts, &Schema::unique_items);
    if (unique != parts.end() && count.max > 1) {
      const auto values = listed_values(flatten(item(0), budget_), budget_);
      if (values && leading_count == 0) return subset(*values, notation, count);
      omit(**unique, "uniqueItems", "it can be enforced only for items of an enum", leniency_);
    }
    std::vector<Rule> leading;
    leading.reserve(leading_count);
    for (std::size_t index = 0; index < leading_count; ++index)
      leading.push_back(notation.item(values_of(item(index))));
    const bool has_others = std::cmp_greater(count.max, leading_count);
    return notation.array(leading, has_others ? notation.item(values_of(item(leading_count))) : Rule(), count);
  }

  static Rule subset(const std::vector<const Json*>& values, Notation& notation, Count count) {
    std::vector<Member> members;
    for (const Json* each : values) {
      const Rule item = notation.item([&](Notation& inner, unsigned types) { return listed({each}, inner, types); });
      if (item) members.push_back({*item, false});
    }
    return notation.selection(kArray, members, std::nullopt, count);
  }

  Rule object(const Schemas& parts, Notation& notation) {
    Count count;
    std::vector<std::string> keys;
    std::set<std::string> required, seen;
    for (const Schema* part : parts) {
      count = count & part->property_count;
      required.insert(part->required.begin(), part->required.end());
    }
    for (const auto list : {&Schema::property_order, &Schema::required}) {
      for (const Schema* part : parts) {
        std::ranges::copy_if(part->*list, std::back_inserter(keys), [&](auto& key) { return seen.insert(key).second; });
      }
    }
    if (notation.sorts_keys()) std::ranges::sort(keys);
    std::vector<Member> members;
    for (const std::string& key : keys) {
      const Rule rule = property(parts, notation, key);
      if (!rule && required.contains(key)) return std::nullopt;
      if (rule) members.push_back({*rule, required.contains(key)});
    }
    const Rule extra = is_closed(parts) ? Rule() : extra_property(parts, notation, keys);
    for (const Schema* part : parts) {
      if (part->property_count.min > std::ssize(members) + 1 && extra) {
        omit(*part, "minProperties", "keys that are not listed cannot be kept from repeating", leniency_);
        count.min = 1;
      }
    }
    return notation.selection(kObject, members, extra, count);
  }

  Rule property(const Schemas& parts, Notation& notation, const std::string& key) {
    Schemas schemas;
    for (const Schema* part : parts) {
      if (!is_valid(key, part->property_names, budget_)) return std::nullopt;
      part->add_property_schemas(key, schemas, budget_);
    }
    return notation.member(notation.key(key), values_of(schemas));
  }

  // Keys that are all held to the same schemas. Without a language, any key.
  struct KeyGroup {
    std::optional<Language> keys;
    Schemas schemas;
    bool is_matched = false;  // By a pattern of the schema at hand.
  };

  Rule extra_property(const Schemas& parts, Notation& notation, const std::vector<std::string>& listed_keys) {
    const auto forbids_all = [](const Schema* part) {
      return part->pattern_properties.empty() && part->additional_properties && part->additional_properties->types == 0;
    };
    if (std::ranges::any_of(parts, forbids_all)) return std::nullopt;

    std::vector<KeyGroup> groups(1);
    if (!listed_keys.empty()) groups[0].keys = complement(one_of_texts(listed_keys, budget_), budget_);
    Schemas names;
    for (const Schema* part : parts) {
      names.push_back(part->property_names);
      for (const auto& [pattern, schema] : part->pattern_properties) groups = split(groups, pattern, schema);
      for (KeyGroup& group : groups) {
        if (!std::exchange(group.is_matched, false)) group.schemas.push_back(part->additional_properties);
      }
    }
    // As with listed properties, patterns are taken to name all that is wanted, unless more is asked for.
    const bool has_patterns =
        std::ranges::any_of(parts, [](auto* part) { return !part->pattern_properties.empty(); }) &&
        std::ranges::none_of(parts, &Schema::is_open);
    std::vector<Rule> options;
    for (const KeyGroup& group : groups) {
      if (has_patterns && flatten(group.schemas, budget_).empty()) continue;
      const Rule name = key(flatten(names, budget_), notation, group.keys);
      if (name) options.push_back(notation.member(*name, values_of(group.schemas)));
    }
    return notation.either("property", options);
  }

  std::vector<KeyGroup> split(const std::vector<KeyGroup>& groups, const Language& pattern, const Schema* schema) {
    std::vector<KeyGroup> result;
    for (const KeyGroup& group : groups) {
      const Language keys = group.keys.value_or(any_text());
      KeyGroup inside{intersection(keys, pattern, budget_), group.schemas, true};
      inside.schemas.push_back(schema);
      result.push_back(std::move(inside));
      result.push_back({intersection(keys, complement(pattern, budget_), budget_), group.schemas, group.is_matched});
    }
    std::erase_if(result, [](const KeyGroup& group) { return group.keys->empty(); });
    return result;
  }

  Rule key(const Schemas& names, Notation& notation, const std::optional<Language>& keys) {
    if (const auto values = listed_values(names, budget_)) {
      std::vector<Rule> options;
      for (const Json* each : *values) {
        const auto* text = each->get_ptr<const std::string*>();
        if (text != nullptr && (!keys || keys->contains(*text))) options.emplace_back(notation.key(*text));
      }
      return notation.either("key", options);
    }
    for (const Schema* part : names) {
      if (!part->choices.empty() || part->excluded)
        omit(*part, "propertyNames", "anyOf, oneOf and not cannot be enforced here", leniency_);
    }
    if ((common_types(names) & kString) == 0) return std::nullopt;
    const Strings strings = allowed_strings(names, keys);
    return notation.keys(strings.texts ? &*strings.texts : nullptr, strings.length);
  }

  GbnfBuilder& builder_;
  Budget& budget_;
  Leniency* leniency_;
  std::map<std::tuple<std::set<const Schema*>, const Notation*, unsigned>, Entry> entries_;
  int depth_ = 0;
};

}  // namespace

std::string compile(const Json& root, unsigned types, Notation& notation, GbnfBuilder& builder, Budget& budget,
                    Leniency* leniency) {
  const std::deque<Schema> schemas = read_schemas(root, budget, leniency);
  const Rule rule = Compiler(builder, budget, leniency).value({&schemas.front()}, notation, types);
  require(rule.has_value(), "no value can be written for the JSON Schema: its keywords contradict one another");
  return *rule;
}

}  // namespace schema

std::string json_schema_to_gbnf(const nlohmann::ordered_json& schema) {
  GbnfBuilder builder;
  schema::Budget budget;
  schema::Notation json(builder, budget);
  const std::string root = schema::compile(schema, schema::kAnyType, json, builder, budget);
  return builder.text(root);
}

}  // namespace myna
