#include "runtime/names.h"

#include <map>
#include <ranges>

#include "core/ascii.h"
#include "core/error.h"
#include "formats/excerpt.h"
#include "text/utf8.h"

namespace myna {

Precision parse_precision(std::string_view name) {
  const std::map<std::string_view, Precision> names{{"int4", Precision::int4},
                                                    {"int8", Precision::int8},
                                                    {"f16", Precision::f16},
                                                    {"bf16", Precision::bf16},
                                                    {"f32", Precision::f32}};
  require(names.contains(name), "expected a precision of int4, int8, f16, bf16 or f32, found {}", excerpt(name));
  return names.at(name);
}

std::vector<std::string> parse_languages(std::string_view list) {
  std::vector<std::string> languages;
  for (const auto part : std::views::split(list, ',')) {
    languages.push_back(lower_case(trim({part.begin(), part.end()})));
  }
  if (languages == std::vector<std::string>{"auto"}) languages.clear();
  return languages;
}

}  // namespace myna
