#include "server/realtime/field.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "formats/excerpt.h"
#include "server/api_error.h"

namespace myna::server::realtime {

Field Field::operator[](const char* key) const {
  static const Json missing;
  expect(value_->is_object() || value_->is_null(), "an object");
  return Field(has(key) ? value_->at(key) : missing, path_.empty() ? key : path_ + "." + key);
}

const std::string& Field::text(std::size_t most_bytes) const {
  expect(value_->is_string(), "a string");
  const auto& text = value_->get_ref<const std::string&>();
  expect(text.size() <= most_bytes, fmt::format("at most {} bytes", most_bytes));
  return text;
}

const std::string& Field::name() const {
  expect(!text(kLongestName).empty(), "a name");
  return text();
}

const std::string& Field::one_of(std::initializer_list<std::string_view> choices) const {
  expect(value_->is_string() && std::ranges::count(choices, std::string_view(text())) > 0,
         fmt::format("{}", fmt::join(choices, " or ")));
  return text();
}

double Field::number(double min, double max) const {
  expect(value_->is_number() && *value_ >= min && *value_ <= max, fmt::format("a number from {} to {}", min, max));
  return value_->get<double>();
}

int Field::integer(int min, int max) const {
  const double value = number(min, max);
  expect(value == std::floor(value), "a whole number");
  return static_cast<int>(value);
}

bool Field::boolean() const {
  expect(value_->is_boolean(), "true or false");
  return value_->get<bool>();
}

std::vector<Field> Field::elements(std::size_t most) const {
  expect((value_->is_array() || value_->is_null()) && value_->size() <= most,
         fmt::format("an array of at most {}", most));
  std::vector<Field> all;
  for (const Json& element : *value_) all.emplace_back(element, fmt::format("{}[{}]", path_, all.size()));
  return all;
}

void Field::expect(bool condition, std::string_view what) const {
  if (condition) return;
  const std::string found = value_->is_null()     ? "nothing"
                            : value_->is_string() ? excerpt(value_->get_ref<const std::string&>())
                                                  : fmt::format("{:.60}", to_text(*value_));
  throw ApiError(400, fmt::format("expected {} as {}, found {}", what, path_, found),
                 value_->is_null() ? "missing_required_parameter" : "invalid_value", path_);
}

}  // namespace myna::server::realtime
