#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "server/json.h"
#include "text/options/option.h"

namespace myna::server {

struct Request;

// A place in what a client sent, which outlives it. Null counts as missing. Reading it as what it is not throws an
// ApiError that gives its path.
class Field {
 public:
  using Choices = std::vector<std::string_view>;

  static constexpr std::size_t kLongestName = 256;

  explicit Field(const Json& value, std::string path = {}) : value_(&value), path_(std::move(path)) {}
  explicit Field(const Json&& value, std::string path = {}) = delete;
  static Field of_form(const Json& parts);  // Its numbers and truth values are spelled as text.

  explicit operator bool() const { return !value_->is_null(); }
  const Json& json() const { return *value_; }

  Field operator[](const char* key) const;                                                  // Missing if this is.
  bool has(const char* key) const { return value_->is_object() && value_->contains(key); }  // Even as null.
  std::vector<Field> elements(std::size_t most) const;                                      // None if it is missing.

  const std::string& text(std::size_t most_bytes = std::string::npos) const;
  const std::string& name() const;  // A short text that is not empty.
  const std::string& one_of(const Choices& choices) const;
  double number(double min, double max) const;
  int integer(int min, int max) const;
  bool boolean() const;

  // The same for a field that may be missing.
  std::string text_or(const char* otherwise) const { return *this ? text() : otherwise; }
  std::string one_of_or_first(const Choices& choices) const;
  int integer_or(int otherwise, int min, int max) const { return *this ? integer(min, max) : otherwise; }
  bool boolean_or(bool otherwise) const { return *this ? boolean() : otherwise; }
  std::vector<std::string> texts() const;  // One text counts as a list of one.
  std::optional<std::uint64_t> seed() const;

  // The value as text for an option to parse. It must have the JSON type that the option's syntax calls for.
  std::string spelled_as(const OptionSyntax& syntax) const;

  [[noreturn]] void refuse(std::string_view expected) const;
  [[noreturn]] void refuse_because(std::string_view reason) const;
  void expect(bool condition, std::string_view expected) const;
  void forbid(std::string_view reason) const;  // Throws unless it is missing or empty.
  void forbid_true(std::string_view reason) const;

 private:
  Json scalar() const;

  const Json* value_;
  std::string path_;
  bool is_in_form_ = false;
};

// An object of texts. Parts named `name[]` make an array, and so do different texts under one name.
Json parse_form(const Request& request);

}  // namespace myna::server
