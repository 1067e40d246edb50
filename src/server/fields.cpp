#include "server/fields.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/ascii.h"
#include "formats/excerpt.h"
#include "server/api_error.h"
#include "text/utf8.h"

namespace myna::server {
namespace {

std::string describe(const Json& value) {
  if (value.is_null()) return "nothing";
  if (value.is_string()) return excerpt(value.get_ref<const std::string&>());
  return value.is_structured() ? fmt::format("an {} of {}", value.type_name(), value.size()) : value.dump();
}

}  // namespace

Fields::Fields(Json values, bool is_form, std::string prefix)
    : values_(std::move(values)), is_form_(is_form), prefix_(std::move(prefix)) {}

Fields Fields::of_json(const Request& request) { return {parse_object(request.body), false}; }

Fields Fields::of_form(const Request& request) {
  require(request.body.empty(), "expected a body of type multipart/form-data");
  Json values = Json::object();
  for (const auto& [name, content] : request.form) {
    if (content.empty()) continue;  // As an HTML form sends a field that was left blank.
    if (!name.ends_with("[]")) {
      values[name] = valid_utf8(content);
      continue;
    }
    Json& list = values[name.substr(0, name.size() - 2)];
    if (!list.is_array()) list = Json::array();
    list.push_back(valid_utf8(content));
  }
  return {std::move(values), true};
}

const Json& Fields::operator[](const char* name) const {
  static const Json kMissing;
  const auto found = values_.find(name);
  return found == values_.end() ? kMissing : *found;
}

Fields Fields::object(const char* name) const {
  if (has(name) && !(*this)[name].is_object()) refuse(name, "an object");
  return {(*this)[name], is_form_, prefix_ + name + '.'};
}

std::optional<std::string> Fields::text(const char* name) const {
  return has(name) ? std::optional(required_text(name)) : std::nullopt;
}

std::string Fields::required_text(const char* name) const {
  if (!(*this)[name].is_string()) refuse(name, "a string");
  return (*this)[name].get<std::string>();
}

std::vector<std::string> Fields::texts(const char* name) const {
  std::vector<std::string> list;
  for (const Json& item : (*this)[name]) {  // A lone value iterates as itself.
    if (!item.is_string() || (*this)[name].is_object()) refuse(name, "a string or an array of strings");
    list.push_back(item.get<std::string>());
  }
  return list;
}

std::string Fields::choice(const char* name, std::initializer_list<std::string_view> allowed) const {
  std::string chosen = text(name).value_or(std::string(*allowed.begin()));
  if (std::ranges::count(allowed, chosen) == 0) refuse(name, fmt::format("one of {}", fmt::join(allowed, ", ")));
  return chosen;
}

// A form holds only text, so its numbers and truth values are read as JSON would write them.
Json Fields::typed(const char* name) const {
  constexpr std::size_t kLongestNumber = 64;
  const Json& value = (*this)[name];
  if (!is_form_ || !value.is_string()) return value;
  const std::string text = lower_case(trim(value.get_ref<const std::string&>()));
  if (text.size() > kLongestNumber) return value;
  return Json::parse(text.starts_with('.') ? '0' + text : text, nullptr, /*allow_exceptions=*/false);
}

std::optional<bool> Fields::flag(const char* name) const {
  if (!has(name)) return std::nullopt;
  const Json value = typed(name);
  if (is_form_ && value.is_number_unsigned() && value.get<std::uint64_t>() <= 1) return value.get<int>() == 1;
  if (!value.is_boolean()) refuse(name, "true or false");
  return value.get<bool>();
}

std::optional<double> Fields::number(const char* name, double min, double max) const {
  if (!has(name)) return std::nullopt;
  const Json value = typed(name);
  if (!value.is_number() || value.get<double>() < min || value.get<double>() > max) {
    refuse(name, fmt::format("a number from {} to {}", min, max));
  }
  return value.get<double>();
}

std::optional<int> Fields::integer(const char* name, int min, int max) const {
  if (!has(name)) return std::nullopt;
  const Json value = typed(name);
  const double given = value.is_number() ? value.get<double>() : NAN;
  if (given != std::floor(given) || given < min || given > max) {
    refuse(name, fmt::format("a whole number from {} to {}", min, max));
  }
  return static_cast<int>(given);
}

std::optional<std::uint64_t> Fields::seed() const {
  const Json value = typed("seed");
  if (value.is_null()) return std::nullopt;
  if (!value.is_number_integer()) refuse("seed", "a whole number");
  if (!value.is_number_unsigned() && value.get<std::int64_t>() == -1) return std::nullopt;  // llama.cpp's "any".
  return value.get<std::uint64_t>();
}

void Fields::forbid(const char* name, std::string_view reason) const {
  const Json& value = (*this)[name];
  if (value.empty() || (value.is_string() && value.get_ref<const std::string&>().empty())) return;
  throw ApiError(400, fmt::format("{}{} is not supported: {}", prefix_, name, reason), "unsupported_parameter",
                 prefix_ + name);
}

void Fields::refuse(const char* name, std::string_view expected) const {
  throw ApiError(400, fmt::format("expected {} as {}{}, found {}", expected, prefix_, name, describe((*this)[name])),
                 has(name) ? "invalid_value" : "missing_required_parameter", prefix_ + name);
}

}  // namespace myna::server
