#include "text/chat/field_grammar.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cstdint>
#include <nlohmann/json.hpp>
#include <optional>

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

struct Bounds {
  int least = 0;
  std::optional<int> most;
};

// A maximum past GBNF's limit is met by stopping there.
Bounds bounds(const Json& schema, const char* minimum, const char* maximum) {
  const auto count = [&](const char* keyword) {
    const Json& value = schema[keyword];
    require(value.is_number() && value >= 0, "expected a count as {}, found {}", keyword, value.type_name());
    return static_cast<int>(std::min<double>(value.get<double>(), gbnf::kMaxRepetitions + 1));
  };
  Bounds result;
  if (!member(schema, minimum).is_null()) result.least = count(minimum);
  if (!member(schema, maximum).is_null()) result.most = std::min(count(maximum), gbnf::kMaxRepetitions);
  require(result.least <= gbnf::kMaxRepetitions, "{} is past the limit of {}", minimum, gbnf::kMaxRepetitions);
  require(result.least <= result.most.value_or(result.least), "{} is above {}", minimum, maximum);
  return result;
}

void refuse(const Json& schema, std::initializer_list<const char*> keywords) {
  for (const char* keyword : keywords) {
    require(!schema.contains(keyword) || schema[keyword] == false,
            "the keyword '{}' cannot be enforced in this model's notation for tool calls", keyword);
  }
}

std::string as_pattern(const std::u32string& text) {
  std::string pattern;
  for (const char32_t character : text) pattern += fmt::format("\\u{{{:X}}}", std::uint32_t{character});
  return pattern;
}

// The strings that satisfy the schema's pattern, format and lengths, and hold no match of the pattern `forbidden`.
schema::Language string_language(const Json& rules, const std::string& forbidden, schema::Budget& budget) {
  schema::Language language = complement(pattern_language(forbidden, budget), budget);
  const auto narrow = [&](const schema::Language& other) { language = intersection(language, other, budget); };
  const auto text = [&](const char* keyword) {
    require(rules[keyword].is_string(), "expected a string as {}, found {}", keyword, rules[keyword].type_name());
    return rules[keyword].get<std::string>();
  };
  if (rules.contains("pattern")) narrow(pattern_language(text("pattern"), budget));
  if (rules.contains("format")) narrow(format_language(text("format"), budget));
  const Bounds length = bounds(rules, "minLength", "maxLength");
  language = within_lengths(language, length.least, length.most, budget);
  require(!language.empty(), "a schema admits no string");
  return language;
}

// A rule for each state of the automaton. Gives that of the first.
std::string language_rule(GbnfBuilder& builder, const schema::Language& language) {
  std::vector<std::string> names(language.states.size());
  for (std::string& name : names) name = builder.declare_rule("state");
  for (std::size_t state = 0; state < names.size(); ++state) {
    std::vector<std::string> choices(language.states[state].accepts ? 1 : 0, literal(""));
    for (const auto& [next, ranges] : edges_from(language, state)) {
      std::string members;
      for (const auto [low, high] : ranges)
        members += fmt::format("\\U{:08X}-\\U{:08X}", std::uint32_t{low}, std::uint32_t{high});
      choices.push_back(fmt::format("[{}] {}", members, names[next]));
    }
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
  spend_on_copy(schema);
  std::vector<Json> done, pending = {schema.is_object() ? schema : Json::object()};
  for (std::size_t visits = 0; !pending.empty(); ++visits) {
    require(visits + pending.size() < max_branches, "a schema has more than {} alternatives", max_branches);
    Json next = std::move(pending.back());
    pending.pop_back();
    const auto expand = [&](const char* keyword, const Json& additions) {
      next.erase(keyword);
      for (const Json& addition : additions) {
        if (addition == false) continue;
        pending.emplace_back(next).update(addition.is_object() ? addition : Json::object());
        spend_on_copy(pending.back());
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

void FieldGrammar::spend_on_copy(const Json& schema) const { builder_.budget().spend(16 + schema.dump().size() / 2); }

// Whether a backslash in a string takes the next character with it, as in Python.
bool FieldGrammar::has_escapes() const { return fields_.are_literals() && fields_.string.close.size() == 1; }

std::string FieldGrammar::members(const Json& schema, Member member_gbnf, const std::string& separator) {
  refuse(schema, {"allOf", "not", "if", "patternProperties", "propertyNames", "minProperties", "maxProperties",
                  "dependentRequired"});
  const Json &properties = member(schema, "properties"), &required = member(schema, "required");
  if (!properties.is_object() && required.empty() && member(schema, "additionalProperties") != false) {
    return fmt::format("({0} ({1} {0})*)?", (this->*member_gbnf)(any_key, member(schema, "additionalProperties")),
                       separator);
  }
  builder_.budget().spend((properties.size() + required.size()) * (properties.size() + required.size()) / 8);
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
  spend_on_copy(schema);
  return builder_.add_schema("value", schema);
}

std::string FieldGrammar::raw_string(const Json& schema) {
  if (schema.contains("const")) return literal(schema["const"].get<std::string>());
  refuse(schema, {"allOf", "not", "if"});
  const std::u32string marker = code_points(split_atoms(strip(fields_.string.close)).front());
  if (schema.contains("pattern") || schema.contains("format")) {
    const std::string forbidden = as_pattern(marker) + (has_escapes() ? R"(|\\)" : "");
    return language_rule(builder_, string_language(schema, forbidden, builder_.budget()));
  }
  const std::string counted = builder_.add_rule(
      "character", has_escapes() ? none_of(marker[0], '\\') + R"( | "\\" .)" : none_of(marker[0], marker[0]));
  const auto [least, most] = bounds(schema, "minLength", "maxLength");
  if (most) return fmt::format("{}{{{},{}}}", counted, least, *most);
  if (has_escapes()) return fmt::format("{}{{{},}}", counted, least);
  builder_.budget().spend(marker.size() * marker.size());
  std::string text = builder_.add_rule("text", text_without(marker));
  if (least == 0) return text;
  const std::string departing = literal(to_utf8(marker[0])) + " " + none_of(marker[0], marker[1 % marker.size()]);
  return fmt::format("{}{{{}}} {}", marker.size() > 1 ? one_of({counted, departing}) : counted, least, text);
}

std::string FieldGrammar::literal_member(const std::string& key, const Json& schema) {
  return fmt::format(R"({} ":" {})", key, literal_value(schema));
}

std::string FieldGrammar::literal_value(const Json& schema) {
  spend_on_copy(schema);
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
  const bool is_python = has_escapes();  // Whose strings, lists and dicts may be written as JSON's.
  if (is_string(schema)) {
    const bool needs_escapes =
        is_python && schema.contains("const") &&
        schema["const"].get<std::string>().find_first_of(fields_.string.close + '\\') != std::string::npos;
    if (needs_escapes) return json_value(schema);
    const std::string raw = fmt::format("{0} {1} {0}", quote, raw_string(schema));
    return is_python ? one_of({raw, json_value(schema)}) : raw;
  }
  if (is_python || schema.contains("const")) return json_value(schema);
  if (schema["type"] == "object")
    return fmt::format(R"("{{" {} "}}")", members(schema, &FieldGrammar::literal_member, "\",\""));
  if (schema["type"] != "array") return json_value(schema);
  refuse(schema, {"allOf", "not", "if", "prefixItems", "contains", "uniqueItems"});
  const auto [least, most] = bounds(schema, "minItems", "maxItems");
  if (most == 0) return R"("[]")";
  return fmt::format(R"("[" ({0} ("," {0}){{{1},{2}}}){3} "]")", literal_value(member(schema, "items")),
                     std::max(least, 1) - 1, most ? std::to_string(*most - 1) : "", least == 0 ? "?" : "");
}

}  // namespace myna::chat
