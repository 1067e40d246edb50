#include "text/chat/field_grammar.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdint>
#include <nlohmann/json.hpp>

#include "core/error.h"
#include "text/chat/markers.h"
#include "text/schema/pattern.h"
#include "text/utf8.h"

namespace myna::chat {
namespace {

constexpr int max_depth = 100;
constexpr std::size_t max_branches = 10'000;
constexpr const char* any_key = "[a-zA-Z0-9_-]+";

std::string literal(std::string_view text) { return GbnfBuilder::literal(text); }

std::string none_of(char32_t first, char32_t second) {
  return fmt::format("[^\\U{:08X}\\U{:08X}]", std::uint32_t{first}, std::uint32_t{second});
}

// Any text without `marker`, whose first character occurs in it only once.
std::string text_without(const std::u32string& marker) {
  const char32_t first = marker[0];
  if (marker.size() == 1) return none_of(first, first) + "*";
  std::vector<std::string> unfinished, departing;
  for (std::size_t size = 1; size < marker.size(); ++size) {
    unfinished.push_back(literal(to_utf8(marker.substr(0, size))));
    departing.push_back(unfinished.back() + " " + none_of(first, marker[size]));
  }
  return fmt::format("({0} | {1}* {2})* {1}*", none_of(first, first), one_of(unfinished), one_of(departing));
}

std::uint64_t bound(const Json& schema, const char* keyword) {
  const Json& value = member(schema, keyword);
  require(value.is_null() || (value.is_number() && value >= 0), "expected a count as {}, found {}", keyword,
          value.type_name());
  return value.is_null() ? 0 : static_cast<std::uint64_t>(std::min(value.get<double>(), 1e18));
}

void refuse(const Json& schema, std::initializer_list<const char*> keywords) {
  for (const char* keyword : keywords) {
    require(!schema.contains(keyword) || schema[keyword] == false,
            "the keyword '{}' cannot be enforced in this model's notation for tool calls", keyword);
  }
}

// The strings that satisfy the schema's pattern, format and lengths, and lack `marker`.
schema::Language string_language(const Json& rules, const std::u32string& marker, schema::Budget& budget) {
  std::string marker_pattern;
  for (const char32_t character : marker) marker_pattern += fmt::format("\\u{:04X}", std::uint32_t{character});
  schema::Language language = complement(pattern_language(marker_pattern, budget), budget);
  const auto narrow = [&](const schema::Language& other) { language = intersection(language, other, budget); };
  const auto text = [&](const char* keyword) {
    require(rules[keyword].is_string(), "expected a string as {}, found {}", keyword, rules[keyword].type_name());
    return rules[keyword].get<std::string>();
  };
  const auto length = [&](const char* keyword) {
    return static_cast<int>(std::min<std::uint64_t>(bound(rules, keyword), 1 << 30));
  };
  if (rules.contains("pattern")) narrow(pattern_language(text("pattern"), budget));
  if (rules.contains("format")) narrow(format_language(text("format"), budget));
  narrow(texts_of_length(length("minLength"),
                         rules.contains("maxLength") ? std::optional(length("maxLength")) : std::nullopt, budget));
  require(!language.empty(), "a schema admits no string");
  return language;
}

// A rule for each state of the automaton. Gives that of the first.
std::string language_rule(GbnfBuilder& builder, const schema::Language& language) {
  std::vector<std::string> names(language.states.size());
  for (std::string& name : names) name = builder.declare_rule("state");
  for (std::size_t state = 0; state < names.size(); ++state) {
    std::map<int, std::string> ranges_by_next;
    for (std::size_t i = 0; i < language.cuts.size(); ++i) {
      const std::uint32_t end = i + 1 < language.cuts.size() ? language.cuts[i + 1] : schema::Language::kEnd;
      ranges_by_next[language.states[state].next[i]] +=
          fmt::format("\\U{:08X}-\\U{:08X}", std::uint32_t{language.cuts[i]}, end - 1);
    }
    ranges_by_next.erase(schema::Language::kDead);
    std::vector<std::string> choices(language.states[state].accepts ? 1 : 0, literal(""));
    for (const auto& [next, ranges] : ranges_by_next) choices.push_back(fmt::format("[{}] {}", ranges, names[next]));
    builder.define_rule(names[state], fmt::to_string(fmt::join(choices, " | ")));
  }
  return names[0];
}

// A schema {keyword: value} for each of `values`.
Json each_as(const char* keyword, const Json& values) {
  Json schemas = Json::array();
  for (const Json& value : values) schemas.push_back({{keyword, value}});
  return schemas;
}

bool is_string(const Json& branch) {
  return branch.contains("const") ? branch["const"].is_string() : branch["type"] == "string";
}

}  // namespace

std::string one_of(const std::vector<std::string>& choices) {
  return choices.empty() ? "" : fmt::format("({})", fmt::join(choices, " | "));
}

std::string pattern_gbnf(std::string_view pattern, std::string_view name, std::string_view key) {
  const std::string_view::iterator slot = std::ranges::find_if(pattern, CallSyntax::is_slot);
  std::string head = literal({pattern.begin(), slot});
  if (slot == pattern.end()) return head;
  std::string_view filling = "[a-z]{1,16}";
  if (*slot == CallSyntax::name_slot) filling = name;
  if (*slot == CallSyntax::key_slot) filling = key;
  if (*slot == CallSyntax::id_slot) filling = "[a-zA-Z0-9_-]{1,64}";
  if (*slot == CallSyntax::number_slot) filling = "[0-9]{1,6}";
  return fmt::format("{} {} {}", head, filling, pattern_gbnf({slot + 1, pattern.end()}, name, key));
}

std::string FieldGrammar::arguments() {
  std::vector<std::string> choices;
  for (const Json& branch : branches(root_))
    choices.push_back(members(branch, &FieldGrammar::field, literal(fields_.separator)));
  // Some templates leave a blank line where there are no arguments.
  return one_of(choices) + (fields_.are_literals() ? "" : R"( "\n"?)");
}

// Splits a schema into alternatives that each have a single "type" or a "const".
std::vector<Json> FieldGrammar::branches(const Json& schema) const {
  std::vector<Json> done, pending = {schema.is_object() ? schema : Json::object()};
  for (std::size_t visits = 0; !pending.empty(); ++visits) {
    require(visits + pending.size() < max_branches, "a schema has more than {} alternatives", max_branches);
    Json next = std::move(pending.back());
    pending.pop_back();
    const auto expand = [&](const char* keyword, const Json& additions) {
      next.erase(keyword);
      for (const Json& addition : additions) {
        if (addition != false) pending.emplace_back(next).update(addition.is_object() ? addition : Json::object());
      }
    };
    if (next.contains("$ref")) {
      require(!referred_schema(next, root_).is_null(), "the reference {:.80} leads nowhere", next["$ref"].dump());
      expand("$ref", Json::array({referred_schema(next, root_)}));
    } else if (const Json alternatives = alternative_schemas(next); !alternatives.is_null()) {
      const char* choice = next.contains("anyOf") ? "anyOf" : "oneOf";
      expand(member(next, "allOf").size() == 1 ? "allOf" : choice, alternatives);
    } else if (next.contains("enum")) {
      expand("enum", each_as("const", next["enum"]));
    } else if (next.contains("const") || member(next, "type").is_string()) {
      done.push_back(std::move(next));
    } else {
      const Json all = {"string", "number", "boolean", "null", "array", "object"};
      expand("type", each_as("type", next.value("type", next.contains("properties") ? Json("object") : all)));
    }
  }
  require(!done.empty(), "a schema admits no value");
  return done;
}

std::string FieldGrammar::members(const Json& schema, Member member_gbnf, const std::string& separator) {
  refuse(schema, {"allOf", "not", "if", "patternProperties", "propertyNames", "minProperties", "maxProperties",
                  "dependentRequired"});
  const Json &properties = member(schema, "properties"), &required = member(schema, "required");
  if (!properties.is_object() && required.empty() && member(schema, "additionalProperties") != false) {
    return fmt::format("({0} ({1} {0})*)?", (this->*member_gbnf)(any_key, member(schema, "additionalProperties")),
                       separator);
  }
  std::vector<std::string> keys;
  for (const auto& property : properties.items()) keys.push_back(property.key());
  for (const Json& key : required) {
    if (key.is_string() && !properties.contains(key.get<std::string>())) keys.push_back(key.get<std::string>());
  }
  if (fields_.sorted) std::ranges::sort(keys);

  // From the last key back: the members from here on, if none was written yet and if one was.
  std::string as_first = "\"\"", as_later = "\"\"";
  std::ranges::reverse(keys);
  for (const std::string& key : keys) {
    const std::string own = builder_.add_rule("member", (this->*member_gbnf)(literal(key), member(properties, key)));
    const bool is_required = std::ranges::any_of(required, [&](const Json& name) { return name == key; });
    as_first = builder_.add_rule("members", is_required ? fmt::format("{} {}", own, as_later)
                                                        : fmt::format("{} {} | {}", own, as_later, as_first));
    as_later =
        builder_.add_rule("members", fmt::format("({} {}){} {}", separator, own, is_required ? "" : "?", as_later));
  }
  return as_first;
}

std::string FieldGrammar::field(const std::string& key, const Json& schema) {
  if (fields_.are_literals()) return pattern_gbnf(fields_.other.open, {}, key) + " " + literal_value(schema);
  std::vector<std::string> choices;
  for (const Json& branch : branches(schema)) {
    const CallSyntax::Field& form = is_string(branch) ? fields_.string : fields_.other;
    const std::string value = is_string(branch) ? raw_string(branch) : json_value(branch);
    choices.push_back(fmt::format("{} {} {}", pattern_gbnf(form.open, {}, key), value, literal(form.close)));
  }
  return one_of(choices);
}

std::string FieldGrammar::json_value(Json schema) {
  // Templates that print a value without tojson teach their models Python's spelling.
  if (member(schema, "type") == "boolean" && !schema.contains("const"))
    return R"(("true" | "false" | "True" | "False"))";
  for (const char* definitions : {"$defs", "definitions"}) {
    if (root_.contains(definitions)) schema[definitions] = root_[definitions];
  }
  return builder_.add_schema("value", schema);
}

std::string FieldGrammar::raw_string(const Json& schema) {
  if (schema.contains("const")) return literal(schema["const"].get<std::string>());
  refuse(schema, {"allOf", "not", "if"});
  const std::u32string marker = code_points(split_atoms(strip(fields_.string.close)).front());
  if (schema.contains("pattern") || schema.contains("format")) {
    return language_rule(builder_, string_language(schema, marker, budget_));
  }
  const std::string counted = none_of(marker[0], marker[0]);
  const std::uint64_t least = bound(schema, "minLength");
  if (schema.contains("maxLength")) return fmt::format("{}{{{},{}}}", counted, least, bound(schema, "maxLength"));
  std::string text = builder_.add_rule("text", text_without(marker));
  if (least == 0) return text;
  const std::string departing = literal(to_utf8(marker[0])) + " " + none_of(marker[0], marker[1 % marker.size()]);
  return fmt::format("{}{{{}}} {}", marker.size() > 1 ? one_of({counted, departing}) : counted, least, text);
}

std::string FieldGrammar::literal_member(const std::string& key, const Json& schema) {
  return fmt::format(R"({} ":" {})", key, literal_value(schema));
}

std::string FieldGrammar::literal_value(const Json& schema) {
  const auto [entry, is_new] = literal_rules_.try_emplace(schema.dump());
  if (!is_new) return entry->second;
  require(++depth_ < max_depth, "a schema nests more than {} levels deep", max_depth);
  entry->second = builder_.declare_rule("literal");
  std::vector<std::string> choices;
  for (const Json& branch : branches(schema)) choices.push_back(literal_branch(branch));
  builder_.define_rule(entry->second, one_of(choices));
  --depth_;
  return entry->second;
}

std::string FieldGrammar::literal_branch(const Json& schema) {
  const std::string quote = literal(fields_.string.close);
  const bool is_python = fields_.string.close.size() == 1;  // Whose strings, lists and dicts may be written as JSON's.
  if (is_string(schema)) {
    const std::string raw = fmt::format("{0} {1} {0}", quote, raw_string(schema));
    return is_python ? one_of({raw, json_value(schema)}) : raw;
  }
  if (is_python || schema.contains("const")) return json_value(schema);
  if (schema["type"] == "object")
    return fmt::format(R"("{{" {} "}}")", members(schema, &FieldGrammar::literal_member, "\",\""));
  if (schema["type"] != "array") return json_value(schema);
  refuse(schema, {"allOf", "not", "if", "prefixItems", "contains", "uniqueItems"});
  const std::uint64_t least = bound(schema, "minItems"), most = bound(schema, "maxItems");
  if (schema.contains("maxItems") && most == 0) return R"("[]")";
  return fmt::format(R"("[" ({0} ("," {0}){{{1},{2}}}){3} "]")", literal_value(member(schema, "items")),
                     std::max<std::uint64_t>(least, 1) - 1, most > 0 ? std::to_string(most - 1) : "",
                     least == 0 ? "?" : "");
}

}  // namespace myna::chat
