#include "text/chat/tool_schemas.h"

#include <algorithm>
#include <nlohmann/json.hpp>

namespace myna::chat {
namespace {

const Json null;

// `visits_left` ends the search in a schema whose references form a cycle.
bool admits(std::string_view type, const Json& schema, const Json& root, int& visits_left) {
  if (--visits_left < 0) return false;
  const auto has_type = [&](const Json& value) { return value.type_name() == type; };
  const auto names_type = [&](const Json& name) { return name == type || (name == "integer" && type == "number"); };
  const auto recurse = [&](const Json& other) { return admits(type, other, root, visits_left); };
  const auto any = [](const Json& items, const auto& test) { return std::any_of(items.begin(), items.end(), test); };
  if (schema.contains("const")) return has_type(schema["const"]);
  if (schema.contains("enum")) return any(schema["enum"], has_type);
  if (schema.contains("type")) return any(schema["type"], names_type);
  if (schema.contains("$ref")) return recurse(referred_schema(schema, root));
  return alternative_schemas(schema).is_null() || any(alternative_schemas(schema), recurse);
}

}  // namespace

const Json& member(const Json& object, std::string_view key) {
  const auto found = object.find(std::string(key));
  return found != object.end() ? *found : null;
}

const std::string& tool_name(const Json& tool) { return tool["function"]["name"].get_ref<const std::string&>(); }
const Json& tool_parameters(const Json& tool) { return member(tool["function"], "parameters"); }

const Json& referred_schema(const Json& schema, const Json& root) {
  try {
    const auto& reference = member(schema, "$ref").get_ref<const std::string&>();
    return reference.starts_with('#') ? root.at(Json::json_pointer(reference.substr(1))) : null;
  } catch (const Json::exception&) {
    return null;
  }
}

const Json& alternative_schemas(const Json& schema) {
  if (member(schema, "allOf").size() == 1) return schema["allOf"];
  return member(schema, schema.contains("anyOf") ? "anyOf" : "oneOf");
}

bool admits_type_of(const Json& value, const Json& schema, const Json& root) {
  int visits_left = 256;
  return admits(value.type_name(), schema, root, visits_left);
}

}  // namespace myna::chat
