#include "text/jinja/template.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "core/error.h"
#include "text/jinja/interpreter.h"

namespace myna::jinja {
namespace {

using Json = nlohmann::ordered_json;

constexpr std::size_t max_source_bytes = 1 << 20;  // The longest published templates have about 30 kB.

bool is_structural(std::string_view key, const Json& value) {
  return (key == "role" || key == "type") && value.is_string() &&
         value.get_ref<const std::string&>().find_first_not_of("abcdefghijklmnopqrstuvwxyz_") == std::string::npos;
}

Value from_json(const Json& json, bool from_user) {
  const Nesting nesting;
  if (json.is_string()) return Text(json.get_ref<const std::string&>(), from_user);
  if (json.is_boolean()) return json.get<bool>();
  if (json.is_number_unsigned()) return json.get<std::uint64_t>();
  if (json.is_number_integer()) return json.get<std::int64_t>();
  if (json.is_number()) return json.get<double>();
  if (json.is_array()) {
    Values items;
    for (const Json& item : json) items.push_back(from_json(item, from_user));
    return items;
  }
  if (!json.is_object()) return nullptr;
  Entries entries;
  for (const auto& [key, value] : json.get_ref<const Json::object_t&>()) {
    entries.emplace_back(Text(key, from_user), from_json(value, from_user && !is_structural(key, value)));
  }
  return entries;
}

}  // namespace

Template::Template(std::string_view source) {
  require(source.size() <= max_source_bytes, "expected a template of at most {} bytes, found {}", max_source_bytes,
          source.size());
  program_ = std::make_shared<const Program>(parse(source));
}

Rendering Template::render(const Json& context, const RenderOptions& options) const {
  require(context.is_object(), "expected an object of template variables, found {}", context.type_name());
  const Budget budget(options.limits);
  Entries variables;
  for (const auto& [name, value] : context.get_ref<const Json::object_t&>()) {
    const bool from_user = std::ranges::find(options.user_variables, name) != options.user_variables.end();
    variables.emplace_back(Text(name), from_json(value, from_user));
  }
  const Text text = run(*program_, variables, options.now.value_or(std::time(nullptr)));
  return {std::string(text.view()), text.user_ranges()};
}

}  // namespace myna::jinja
