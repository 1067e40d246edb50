#include "text/schema/json_schema.h"

#include <nlohmann/json.hpp>
#include <utility>

#include "text/schema/json_rules.h"
#include "text/schema/numbers.h"
#include "text/schema/schema.h"

namespace myna {
namespace schema {
namespace {

// Writes a rule for the values that meet several schemas at once, which is what allOf, $ref and the keywords beside
// an anyOf come to. A rule may leave out some valid texts, but never admits an invalid one.
class Compiler {
 public:
  Compiler(GbnfBuilder& builder, Budget& budget) : builder_(builder), budget_(budget), json_(builder, budget) {}

  Rule value(const Schemas& schemas) {
    constexpr int kMaxDepth = 200;
    const Schemas parts = flatten(schemas, budget_);
    const auto [known, is_new] = entries_.try_emplace(std::set(parts.begin(), parts.end()));
    Entry& entry = known->second;
    if (entry.is_done) return entry.rule;
    if (!is_new) return entry.rule ? entry.rule : entry.rule = builder_.declare_rule("recursive");

    require(++depth_ <= kMaxDepth, "the JSON Schema nests past the limit of {} levels", kMaxDepth);
    const Rule rule = choose(parts, {});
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

  // Takes each option of each anyOf and oneOf in turn.
  Rule choose(const Schemas& parts, const Decisions& decisions) {
    constexpr std::size_t kMaxDecisions = 16;
    if (common_types(parts) == 0) return std::nullopt;
    if (const auto values = listed_values(parts, budget_)) return listed(*values);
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
          options.push_back(choose(flatten(narrowed, budget_), made));
        }
        return json_.either("choice", options);
      }
    }
    return typed(parts, decisions);
  }

  Rule listed(const std::vector<const Json*>& values) {
    std::vector<Rule> options;
    options.reserve(values.size());
    for (const Json* each : values) options.emplace_back(GbnfBuilder::literal(each->dump()));
    return json_.either("enum", options);
  }

  Rule typed(const Schemas& parts, const Decisions& decisions) {
    budget_.spend(64);
    unsigned types = common_types(parts), implied = 0;
    for (const Schema* part : parts) implied |= part->implied_types;
    if (types == kAnyType && implied != 0) types = implied;

    std::vector<Rule> options;
    const auto add = [&](unsigned type, const Rule& rule) {
      if (rule) check_exclusions(parts, types & type, decisions);
      options.push_back(rule);
    };
    if (types & kNull) add(kNull, R"("null")");
    if (types & kBoolean) add(kBoolean, R"("true" | "false")");
    if (types & kNumber) add(kNumber, number(parts, (types & kFraction) != 0));
    if (types & kString) add(kString, string(parts));
    if (types & kArray) add(kArray, array(parts));
    if (types & kObject) add(kObject, object(parts));
    return json_.either("value", options);
  }

  // A grammar cannot say what a value must not be, so that has to follow from what it is.
  void check_exclusions(const Schemas& parts, unsigned types, const Decisions& decisions) {
    for (const Schema* part : parts) {
      if (part->excluded != nullptr && !rules_out(parts, types, *part->excluded, budget_)) {
        fail_at(*part, "not", "it cannot be enforced");
      }
    }
    for (const auto& [choice, taken] : decisions) {
      for (std::size_t other = 0; choice->is_exclusive && other < choice->options.size(); ++other) {
        if (other == taken || rules_out(parts, types, *choice->options[other], budget_)) continue;
        fail_at(*choice->owner, "oneOf",
                fmt::format("options {} and {} may overlap, which cannot be enforced; use anyOf", taken, other));
      }
    }
  }

  Rule number(const Schemas& parts, bool with_fractions) {
    std::optional<Language> texts;
    for (const Schema* part : parts) {
      for (const Language& rule : part->number_rules) {
        texts = intersection(texts ? *texts : plain_numbers(with_fractions), rule, budget_);
      }
    }
    return texts ? json_.number(*texts) : json_.any_number(with_fractions);
  }

  Rule string(const Schemas& parts, std::optional<Language> texts = {}) {
    Count length;
    for (const Schema* part : parts) {
      length = length & part->length;
      for (const Language& rule : part->string_rules) texts = texts ? intersection(*texts, rule, budget_) : rule;
    }
    return json_.string(texts ? &*texts : nullptr, length);
  }

  Rule array(const Schemas& parts) {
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
      if (!values || leading_count > 0)
        fail_at(**unique, "uniqueItems", "it can be enforced only for items of an enum");
      std::vector<Member> members;
      for (const Json* each : *values) members.push_back({GbnfBuilder::literal(each->dump()), false});
      return json_.selection("[]", members, std::nullopt, count);
    }
    std::vector<Rule> leading;
    leading.reserve(leading_count);
    for (std::size_t index = 0; index < leading_count; ++index) leading.push_back(value(item(index)));
    const bool has_others = std::cmp_greater(count.max, leading_count);
    return json_.array(leading, has_others ? value(item(leading_count)) : Rule(), count);
  }

  Rule object(const Schemas& parts) {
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
    std::vector<Member> members;
    for (const std::string& key : keys) {
      const Rule rule = property(parts, key);
      if (!rule && required.contains(key)) return std::nullopt;
      if (rule) members.push_back({*rule, required.contains(key)});
    }
    const Rule extra = is_closed(parts) ? Rule() : extra_property(parts, keys);
    for (const Schema* part : parts) {
      if (part->property_count.min > std::ssize(members) + 1 && extra) {
        fail_at(*part, "minProperties", "keys that are not listed cannot be kept from repeating");
      }
    }
    return json_.selection("{}", members, extra, count);
  }

  Rule property(const Schemas& parts, const std::string& key) {
    Schemas schemas;
    for (const Schema* part : parts) {
      if (!is_valid(key, part->property_names, budget_)) return std::nullopt;
      part->add_property_schemas(key, schemas, budget_);
    }
    const Rule rule = value(schemas);
    return rule ? Rule(JsonRules::member(GbnfBuilder::literal(Json(key).dump()), *rule)) : std::nullopt;
  }

  // Keys that are all held to the same schemas. Without a language, any key.
  struct KeyGroup {
    std::optional<Language> keys;
    Schemas schemas;
    bool is_matched = false;  // By a pattern of the schema at hand.
  };

  Rule extra_property(const Schemas& parts, const std::vector<std::string>& listed_keys) {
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
    const bool has_patterns = std::ranges::any_of(parts, [](auto* part) { return !part->pattern_properties.empty(); });
    std::vector<Rule> options;
    for (const KeyGroup& group : groups) {
      if (has_patterns && flatten(group.schemas, budget_).empty()) continue;
      const Rule rule = value(group.schemas);
      const Rule name = rule ? key(flatten(names, budget_), group.keys) : Rule();
      if (name) options.emplace_back(JsonRules::member(*name, *rule));
    }
    return json_.either("property", options);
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

  Rule key(const Schemas& names, const std::optional<Language>& keys) {
    if (auto values = listed_values(names, budget_)) {
      std::erase_if(*values, [&](const Json* each) {
        return !each->is_string() || (keys && !keys->contains(each->get_ref<const std::string&>()));
      });
      return listed(*values);
    }
    for (const Schema* part : names) {
      if (!part->choices.empty() || part->excluded)
        fail_at(*part, "propertyNames", "anyOf, oneOf and not cannot be enforced here");
    }
    return common_types(names) & kString ? string(names, keys) : Rule();
  }

  GbnfBuilder& builder_;
  Budget& budget_;
  JsonRules json_;
  std::map<std::set<const Schema*>, Entry> entries_;
  int depth_ = 0;
};

}  // namespace
}  // namespace schema

std::string GbnfBuilder::add_schema(std::string_view name, const nlohmann::ordered_json& schema) {
  const std::deque<schema::Schema> schemas = schema::read_schemas(schema, budget_);
  const schema::Rule rule = schema::Compiler(*this, budget_).value({&schemas.front()});
  require(rule.has_value(), "no value can be written for the JSON Schema: its keywords contradict one another");
  return add_rule(name, *rule);
}

std::string json_schema_to_gbnf(const nlohmann::ordered_json& schema) {
  GbnfBuilder builder;
  const std::string root = builder.add_schema("schema", schema);
  return builder.text(root);
}

}  // namespace myna
