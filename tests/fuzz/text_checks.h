#pragma once

#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <string_view>

#include "formats/json_scanner.h"
#include "target.h"
#include "text/grammar/grammar.h"
#include "text/jinja/template.h"

namespace myna::fuzz {

using Json = nlohmann::ordered_json;

// Within the limits that Myna puts on JSON from outside.
inline std::optional<Json> parse_json(std::string_view text) {
  JsonVisitor only_checks;
  if (!succeeds([&] { scan_json(text, "input", only_checks); })) return std::nullopt;
  return std::make_optional(Json::parse(text));
}

inline void check_user_ranges(const jinja::Rendering& rendering) {
  std::size_t earliest = 0;
  for (const auto [begin, end] : rendering.user_ranges) {
    check(earliest <= begin && begin < end && end <= rendering.text.size(), "users' ranges are in order and apart");
    earliest = end + 1;
  }
}

// For GBNF that Myna wrote itself, which may be too large but never wrong.
inline std::optional<Grammar> compile_written(const std::string& gbnf) {
  try {
    return Grammar(gbnf);
  } catch (const Error& error) {
    const std::string_view message = error.what();
    check(message.starts_with("the grammar has") && message.find("limit") != std::string_view::npos, message);
    return std::nullopt;
  }
}

}  // namespace myna::fuzz
