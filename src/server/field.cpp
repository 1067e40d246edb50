#include "server/field.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "core/ascii.h"
#include "formats/excerpt.h"
#include "server/api_error.h"
#include "server/http/routes.h"
#include "text/utf8.h"

namespace myna::server {
namespace {

std::string describe(const Json& value) {
  if (value.is_null()) return "nothing";
  if (value.is_string()) return excerpt(value.get_ref<const std::string&>());
  return value.is_structured() ? fmt::format("an {} of {}", value.type_name(), value.size()) : value.dump();
}

}  // namespace

Field Field::of_form(const Json& parts) {
  Field form(parts);
  form.is_in_form_ = true;
  return form;
}

Field Field::operator[](const char* key) const {
  static const Json kMissing;
  expect(value_->is_object() || value_->is_null(), "an object");
  Field member(has(key) ? value_->at(key) : kMissing, path_.empty() ? key : path_ + '.' + key);
  member.is_in_form_ = is_in_form_;
  return member;
}

std::vector<Field> Field::elements(std::size_t most) const {
  if (*this && (!value_->is_array() || value_->size() > most)) refuse(fmt::format("an array of at most {}", most));
  std::vector<Field> all;
  for (const Json& element : *value_) all.emplace_back(element, fmt::format("{}[{}]", path_, all.size()));
  return all;
}

const std::string& Field::text(std::size_t most_bytes) const {
  expect(value_->is_string(), "a string");
  const auto& text = value_->get_ref<const std::string&>();
  if (text.size() > most_bytes) refuse(fmt::format("at most {} bytes", most_bytes));
  return text;
}

const std::string& Field::name() const {
  expect(!text(kLongestName).empty(), "a name");
  return text();
}

const std::string& Field::one_of(const Choices& choices) const {
  if (value_->is_string() && std::ranges::count(choices, std::string_view(text())) > 0) return text();
  refuse(fmt::format("{}{}", choices.size() > 1 ? "one of " : "", fmt::join(choices, ", ")));
}

// The number or truth value that this holds, if it holds one.
Json Field::scalar() const {
  constexpr std::size_t kLongestNumber = 64;
  if (!value_->is_string()) return value_->is_structured() ? Json() : *value_;
  if (!is_in_form_ || text().size() > kLongestNumber) return nullptr;
  const std::string spelled = lower_case(trim(text()));
  return Json::parse(spelled.starts_with('.') ? '0' + spelled : spelled, nullptr, /*allow_exceptions=*/false);
}

double Field::number(double min, double max) const {
  const Json value = scalar();
  if (value.is_number() && value.get<double>() >= min && value.get<double>() <= max) return value.get<double>();
  refuse(fmt::format("a number from {} to {}", min, max));
}

int Field::integer(int min, int max) const {
  const Json value = scalar();
  const double given = value.is_number() ? value.get<double>() : NAN;
  if (given == std::floor(given) && given >= min && given <= max) return static_cast<int>(given);
  refuse(fmt::format("a whole number from {} to {}", min, max));
}

bool Field::boolean() const {
  const Json value = scalar();
  if (is_in_form_ && value.is_number_unsigned() && value.get<std::uint64_t>() <= 1) return value.get<int>() == 1;
  expect(value.is_boolean(), "true or false");
  return value.get<bool>();
}

std::string Field::one_of_or_first(const Choices& choices) const {
  return *this ? one_of(choices) : std::string(*choices.begin());
}

std::string Field::spelled_as(const OptionSyntax& syntax) const {
  if (syntax.type == OptionType::truth) return boolean() ? "true" : "false";
  if (syntax.type != OptionType::integer && syntax.type != OptionType::number) return text();
  if (is_in_form_ && value_->is_string()) return std::string(trim(text()));
  expect(value_->is_number(), syntax.expected);
  return value_->dump();
}

std::vector<std::string> Field::texts() const {
  std::vector<std::string> list;
  for (const Json& item : *value_) {  // A lone value iterates as itself.
    expect(item.is_string() && !value_->is_object(), "a string or an array of strings");
    list.push_back(item.get<std::string>());
  }
  return list;
}

std::optional<std::uint64_t> Field::seed() const {
  if (!*this) return std::nullopt;
  const Json value = scalar();
  expect(value.is_number_integer(), "a whole number");
  if (!value.is_number_unsigned() && value.get<std::int64_t>() == -1) return std::nullopt;  // llama.cpp's "any".
  return value.get<std::uint64_t>();
}

void Field::refuse(std::string_view expected) const {
  throw ApiError(400, fmt::format("expected {} as {}, found {}", expected, path_, describe(*value_)),
                 *this ? "invalid_value" : "missing_required_parameter", path_);
}

void Field::refuse_because(std::string_view reason) const {
  throw ApiError(400, fmt::format("{}: {}", path_, reason), "invalid_value", path_);
}

void Field::expect(bool condition, std::string_view expected) const {
  if (!condition) refuse(expected);
}

void Field::forbid(std::string_view reason) const {
  if (value_->empty() || (value_->is_string() && text().empty())) return;
  throw ApiError(400, fmt::format("{} is not supported: {}", path_, reason), "unsupported_parameter", path_);
}

void Field::forbid_true(std::string_view reason) const {
  if (boolean_or(false)) forbid(reason);
}

Json parse_form(const Request& request) {
  require(request.body.empty(), "expected a body of type multipart/form-data");
  Json parts = Json::object();
  for (const auto& [name, content] : request.form) {
    if (content.empty()) continue;  // As an HTML form sends a field that was left blank.
    const bool is_listed = name.ends_with("[]");
    Json& part = parts[is_listed ? name.substr(0, name.size() - 2) : name];
    const Json text = valid_utf8(content);
    if (part.is_null() && !is_listed) {
      part = text;
    } else if (part.is_array() || part != text) {
      if (part.is_string()) part = Json::array({part});
      part.push_back(text);
    }
  }
  return parts;
}

}  // namespace myna::server
