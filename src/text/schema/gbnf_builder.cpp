#include <algorithm>

#include "core/error.h"
#include "text/schema/json_schema.h"

namespace myna {

std::string GbnfBuilder::add_rule(std::string_view name, std::string_view body) {
  if (const auto known = names_by_body_.find(body); known != names_by_body_.end()) return known->second;
  std::string declared = declare_rule(name);
  define_rule(declared, body);
  names_by_body_.emplace(body, declared);
  return declared;
}

std::string GbnfBuilder::declare_rule(std::string_view name) {
  constexpr std::size_t kMaxLength = 32;
  std::string legal(name.empty() ? "rule" : name.substr(0, kMaxLength));
  const auto is_illegal = [](char c) { return (c < 'a' || c > 'z') && (c < 'A' || c > 'Z') && (c < '0' || c > '9'); };
  std::ranges::replace_if(legal, is_illegal, '-');
  // Only the count brings an underscore, so no two names meet.
  const int uses = ++name_uses_[legal];
  return uses == 1 ? legal : fmt::format("{}_{}", legal, uses);
}

void GbnfBuilder::define_rule(const std::string& declared_name, std::string_view body) {
  constexpr std::size_t kMaxBytes = 1'000'000;  // Grammar takes 1 MiB.
  rules_ += fmt::format("{} ::= {}\n", declared_name, body);
  require(rules_.size() <= kMaxBytes, "the grammar grows past the limit of {} bytes", kMaxBytes);
}

std::string GbnfBuilder::literal(std::string_view text) {
  std::string quoted = "\"";
  for (const char byte : text) {
    if (byte == '"' || byte == '\\') quoted += '\\';
    quoted += static_cast<unsigned char>(byte) < ' ' ? fmt::format("\\x{:02X}", +byte) : std::string(1, byte);
  }
  return quoted + '"';
}

std::string GbnfBuilder::text(std::string_view root) const { return fmt::format("root ::= {}\n{}", root, rules_); }

}  // namespace myna
