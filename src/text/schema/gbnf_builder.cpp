#include <algorithm>
#include <utility>

#include "core/error.h"
#include "text/schema/json_schema.h"

namespace myna {

namespace {

constexpr std::size_t kMaxBytes = 1'000'000;      // Grammar takes 1 MiB.
constexpr std::size_t kMaxRepetitions = 600'000;  // Each is three of the 2 million parts that Grammar takes.

}  // namespace

std::string GbnfBuilder::add_rule(std::string_view name, std::string_view body) {
  if (const auto known = definitions_.find(body); known != definitions_.end()) return known->second.name;
  Definition definition{declare_rule(name), rules_.size()};
  define_rule(definition.name, body);
  return definitions_.emplace(body, std::move(definition)).first->second.name;
}

std::string GbnfBuilder::add_repetition(std::string_view item, int min, int max) {
  const bool is_name = item.find_first_of(" \"[") == std::string_view::npos;
  const std::string body = fmt::format("{}{{{},{}}}", is_name ? std::string(item) : add_rule("item", item), min,
                                       max < 0 ? "" : std::to_string(max));
  if (!definitions_.contains(body)) repetitions_ += std::max(min, max);
  require(repetitions_ <= kMaxRepetitions, "the grammar grows past the limit of {} repetitions", kMaxRepetitions);
  return add_rule("items", body);
}

double GbnfBuilder::Size::share_of_limits() const {
  return std::max(static_cast<double>(bytes) / kMaxBytes, static_cast<double>(repetitions) / kMaxRepetitions);
}

void GbnfBuilder::rewind(Size size) {
  if (size.bytes < rules_.size())
    std::erase_if(definitions_, [&](const auto& entry) { return entry.second.offset >= size.bytes; });
  rules_.resize(size.bytes);
  repetitions_ = size.repetitions;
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
