#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>

namespace myna::chat {

using Json = nlohmann::ordered_json;

// Null if `object` has no such member, or is not an object.
const Json& member(const Json& object, std::string_view key);

// Of one of the tools that adapt_tools has checked.
const std::string& tool_name(const Json& tool);
const Json& tool_parameters(const Json& tool);

// What the "$ref" of `schema` points to in `root`, or null.
const Json& referred_schema(const Json& schema, const Json& root);

// The schemas of "anyOf" or "oneOf", or the single one of "allOf"; or null.
const Json& alternative_schemas(const Json& schema);

// Whether `schema` admits some value of the same JSON type as `value`. Integers and other numbers count as one type.
bool admits_type_of(const Json& value, const Json& schema, const Json& root);

}  // namespace myna::chat
