#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace myna::chat {

using Json = nlohmann::ordered_json;

// Null if `object` has no such member, or is not an object.
const Json& member(const Json& object, std::string_view key);

// Of one of the tools that adapt_tools has checked.
const std::string& tool_name(const Json& tool);
const Json& tool_parameters(const Json& tool);

// The schemas that may apply to one value in a call's arguments, as far as they tell its type. It refers to them.
class ValueSchemas {
 public:
  ValueSchemas() = default;  // Of any value.
  explicit ValueSchemas(const Json& parameters) : root_(&parameters), schemas_{&parameters} {}

  ValueSchemas property(const std::string& key) const;
  ValueSchemas items() const;

  // `type` is JSON's name for it. Integers and other numbers count as one type.
  bool admit(std::string_view type) const;

 private:
  std::vector<const Json*> parts() const;

  const Json* root_ = nullptr;
  std::vector<const Json*> schemas_;  // Any of them may be the one.
};

}  // namespace myna::chat
