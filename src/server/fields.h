#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "server/http/routes.h"
#include "server/json.h"

namespace myna::server {

// The fields of a JSON object or of a form. One that is null is missing, one that nobody asks for is ignored, and one
// of the wrong type or out of range is an ApiError that names it.
class Fields {
 public:
  static Fields of_json(const Request& request);
  static Fields of_form(const Request& request);  // Parts named `name[]` make a list.

  const Json& operator[](const char* name) const;  // Null if it is missing.
  bool has(const char* name) const { return !(*this)[name].is_null(); }
  Fields object(const char* name) const;  // Empty if it is missing.

  std::optional<std::string> text(const char* name) const;
  std::string required_text(const char* name) const;
  std::vector<std::string> texts(const char* name) const;  // One text counts as a list of one.
  std::string choice(const char* name, std::initializer_list<std::string_view> allowed) const;  // The first by default.
  std::optional<bool> flag(const char* name) const;
  std::optional<double> number(const char* name, double min, double max) const;
  std::optional<int> integer(const char* name, int min, int max) const;
  std::optional<std::uint64_t> seed() const;

  [[noreturn]] void refuse(const char* name, std::string_view expected) const;
  void forbid(const char* name, std::string_view reason) const;  // Throws if the field is there, and not empty.

 private:
  Fields(Json values, bool is_form, std::string prefix = {});

  Json typed(const char* name) const;

  Json values_;
  bool is_form_;
  std::string prefix_;  // Of the names of an inner object.
};

}  // namespace myna::server
