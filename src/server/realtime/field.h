#pragma once

#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "server/json.h"

namespace myna::server::realtime {

// A place in a client's event. Reading it as what it is not throws an ApiError that gives its path.
class Field {
 public:
  static constexpr std::size_t kLongestName = 256;
  static constexpr std::size_t kLongestText = 256 << 10;

  explicit Field(const Json& value, std::string path = {}) : value_(&value), path_(std::move(path)) {}

  Field operator[](const char* key) const;  // Null if it is missing, or this is null.
  bool has(const char* key) const { return value_->is_object() && value_->contains(key); }
  explicit operator bool() const { return !value_->is_null(); }
  const Json& json() const { return *value_; }

  const std::string& text(std::size_t most_bytes = kLongestText) const;
  const std::string& name() const;  // A short text that is not empty.
  const std::string& one_of(std::initializer_list<std::string_view> choices) const;
  double number(double min, double max) const;
  int integer(int min, int max) const;
  bool boolean() const;
  std::vector<Field> elements(std::size_t most) const;  // None if it is null.

  void expect(bool condition, std::string_view what) const;

 private:
  const Json* value_;
  std::string path_;
};

}  // namespace myna::server::realtime
