#include "text/chat/tool_schemas.h"

#include <algorithm>
#include <iterator>
#include <nlohmann/json.hpp>

namespace myna::chat {
namespace {

const Json null;

constexpr int max_visits = 256;  // This ends a search in a schema whose references form a cycle.

// What the "$ref" of `schema` points to in `root`, or null.
const Json& referred_schema(const Json& schema, const Json& root) {
  const auto* reference = member(schema, "$ref").get_ptr<const std::string*>();
  if (reference == nullptr || !reference->starts_with('#')) return null;
  try {
    return root.at(Json::json_pointer(reference->substr(1)));
  } catch (const Json::exception&) {
    return null;
  }
}

bool admits(std::string_view type, const Json& schema, const Json& root, int& visits_left) {
  if (!schema.is_object() || --visits_left < 0) return schema != false;
  const auto has_type = [&](const Json& value) { return value.type_name() == type; };
  const auto names_type = [&](const Json& name) { return name == type || (name == "integer" && type == "number"); };
  const auto recurse = [&](const Json& other) { return admits(type, other, root, visits_left); };
  const auto any = [&](const char* keyword, const auto& test) {
    const Json& items = member(schema, keyword);
    return items.is_null() || std::any_of(items.begin(), items.end(), test);
  };
  const Json &all = member(schema, "allOf"), &excluded = member(schema, "not");
  if (excluded.is_object() && excluded.empty()) return false;
  if (schema.contains("const")) return has_type(schema["const"]);
  return any("enum", has_type) && any("type", names_type) && any("anyOf", recurse) && any("oneOf", recurse) &&
         std::ranges::all_of(all, recurse) && recurse(referred_schema(schema, root));
}

}  // namespace

const Json& member(const Json& object, std::string_view key) {
  const auto found = object.find(std::string(key));
  return found != object.end() ? *found : null;
}

const std::string& tool_name(const Json& tool) { return tool["function"]["name"].get_ref<const std::string&>(); }
const Json& tool_parameters(const Json& tool) { return member(tool["function"], "parameters"); }

// The schemas, with all that they refer to or combine.
std::vector<const Json*> ValueSchemas::parts() const {
  std::vector<const Json*> parts = schemas_;
  for (std::size_t i = 0; i < std::min<std::size_t>(parts.size(), max_visits); ++i) {
    const Json& schema = *parts[i];
    if (const Json& referred = referred_schema(schema, *root_); !referred.is_null()) parts.push_back(&referred);
    for (const char* keyword : {"allOf", "anyOf", "oneOf"}) {
      for (const Json& part : member(schema, keyword)) {
        if (parts.size() < max_visits) parts.push_back(&part);
      }
    }
  }
  return parts;
}

ValueSchemas ValueSchemas::property(const std::string& key) const {
  ValueSchemas result;
  result.root_ = root_;
  for (const Json* part : parts()) {
    const Json& listed = member(member(*part, "properties"), key);
    const Json& schema = listed.is_null() ? member(*part, "additionalProperties") : listed;
    if (schema.is_object()) result.schemas_.push_back(&schema);
  }
  return result;
}

ValueSchemas ValueSchemas::items() const {
  ValueSchemas result;
  result.root_ = root_;
  for (const Json* part : parts()) {
    for (const Json* given : {&member(*part, "prefixItems"), &member(*part, "items")}) {
      if (given->is_object()) result.schemas_.push_back(given);
      if (given->is_array())
        std::ranges::transform(*given, std::back_inserter(result.schemas_), [](const Json& each) { return &each; });
    }
  }
  return result;
}

bool ValueSchemas::admit(std::string_view type) const {
  int visits_left = max_visits;
  return schemas_.empty() ||
         std::ranges::any_of(schemas_, [&](const Json* schema) { return admits(type, *schema, *root_, visits_left); });
}

}  // namespace myna::chat
