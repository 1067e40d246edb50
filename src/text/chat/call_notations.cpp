#include "text/chat/call_notations.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <nlohmann/json.hpp>

#include "text/chat/markers.h"
#include "text/schema/pattern.h"
#include "text/utf8.h"

namespace myna::chat {
namespace {

using namespace schema;

std::string none_of(char32_t first, char32_t second) {
  return fmt::format("[^\\U{:08X}\\U{:08X}]", std::uint32_t{first}, std::uint32_t{second});
}

// Any text without `marker`. Where its first character comes again, it is cut there, which forbids a little more.
std::string text_without(std::u32string marker) {
  const char32_t first = marker[0];
  marker = marker.substr(0, marker.find(first, 1));
  if (marker.size() == 1) return none_of(first, first) + "*";
  std::vector<std::string> unfinished, departing;
  for (std::size_t size = 1; size < marker.size(); ++size) {
    unfinished.push_back(GbnfBuilder::literal(to_utf8(marker.substr(0, size))));
    departing.push_back(unfinished.back() + " " + none_of(first, marker[size]));
  }
  return fmt::format("({0} | ({1})* ({2}))* ({1})*", none_of(first, first), fmt::join(unfinished, " | "),
                     fmt::join(departing, " | "));
}

std::string as_pattern(const std::u32string& text) {
  std::string pattern;
  for (const char32_t character : text) pattern += fmt::format("\\u{{{:X}}}", std::uint32_t{character});
  return pattern;
}

// Python's literals, and JSON's too, since templates mix the two.
class PythonNotation final : public Notation {
 public:
  using Notation::Notation;

  Rule string(const Language* texts, Count length) override {
    if (length.min > length.max) return std::nullopt;
    return either("string", std::array{quoted('\'', texts, length), quoted('"', texts, length)});
  }

 protected:
  Rule quoted(char quote, const Language* texts, Count length) {
    if (texts != nullptr) return spell(with_length(*texts, length), "s", quote);
    // An escape that Python does not know stands for two characters, which would upset the count.
    const char* escape = length.min == 0 && length.max == Count::kAny ? "." : R"(['"\\/bfnrt])";
    const std::string character = fmt::format(R"([^{}\\] | "\\" {})", quote, escape);
    return fmt::format("{0} {1} {0}", GbnfBuilder::literal({&quote, 1}), repeated(character, length.min, length.max));
  }

  std::string scalar(const Json& value) override {
    if (value.is_number()) return Notation::scalar(value);
    std::string own = value.is_null() ? "None" : value == true ? "True" : "False";
    if (value.is_string()) {
      const std::string json = value.dump();
      own = "'" + replace_all(replace_all(json.substr(1, json.size() - 2), "\\\"", "\""), "'", "\\'") + "'";
    }
    return fmt::format("({} | {})", Notation::scalar(value), GbnfBuilder::literal(own));
  }
};

// Keys are bare, and a string has no escapes: it runs up to the text that closes it.
class RawNotation : public Notation {
 public:
  RawNotation(GbnfBuilder& builder, Budget& budget, const CallSyntax::Fields& fields)
      : Notation(builder, budget), fields_(fields) {
    const std::string_view close = strip(before(fields.string.close, {&CallSyntax::key_slot, 1}));
    const std::string_view marked = through_first_marker(close);
    marker_ = code_points(marked.empty() ? split_atoms(close).front() : marked);
  }

  Rule keys(const Language* texts, Count length) override {
    const Language words = pattern_language("^[a-zA-Z0-9_.-]+$", budget_);
    return spell(with_length(texts != nullptr ? intersection(*texts, words, budget_) : words, length), "k", kUnquoted);
  }

  std::string key(const std::string& text) override { return GbnfBuilder::literal(text); }
  bool sorts_keys() const override { return fields_.sorted; }

 protected:
  Rule raw_text(const Language* texts, Count length) {
    if (length.min > length.max) return std::nullopt;
    if (texts != nullptr) {
      const Language unmarked = complement(pattern_language(as_pattern(marker_), budget_), budget_);
      return spell(with_length(intersection(*texts, unmarked, budget_), length), "s", kUnquoted);
    }
    const std::string counted = none_of(marker_[0], marker_[0]);
    if (length.max != Count::kAny) return repeated(counted, length.min, length.max);
    budget_.spend(marker_.size() * marker_.size());
    std::string text = builder_.add_rule("text", text_without(marker_));
    if (length.min == 0) return text;
    if (marker_.size() == 1) return repeated(counted, length.min, Count::kAny);
    const std::string departing = GbnfBuilder::literal(to_utf8(marker_[0])) + " " + none_of(marker_[0], marker_[1]);
    return repeated(counted + " | " + departing, length.min, length.min) + " " + text;
  }

  const CallSyntax::Fields& fields() const { return fields_; }

 private:
  const CallSyntax::Fields& fields_;
  std::u32string marker_;  // The start of a string's close, which the string cannot hold.
};

// JSON's brackets, with a marker as the quotation mark:  {city:<q>Oslo<q>}.
class MarkerQuoteNotation final : public RawNotation {
 public:
  using RawNotation::RawNotation;

  Rule string(const Language* texts, Count length) override {
    const Rule text = raw_text(texts, length);
    return text ? Rule(fmt::format("{0} {1} {0}", GbnfBuilder::literal(fields().string.close), *text)) : std::nullopt;
  }

 protected:
  std::string scalar(const Json& value) override {
    if (!value.is_string()) return Notation::scalar(value);
    return GbnfBuilder::literal(fields().string.close + value.get<std::string>() + fields().string.close);
  }
};

// An object as a field for each property. The values are in `inner`, but for strings between tags, and for all values
// where tags nest.
class FieldNotation final : public RawNotation {
 public:
  FieldNotation(GbnfBuilder& builder, Budget& budget, const CallSyntax::Fields& fields, std::unique_ptr<Notation> inner)
      : RawNotation(builder, budget, fields), inner_(std::move(inner)) {}

  Rule string(const Language* texts, Count length) override { return raw_text(texts, length); }

  Rule member(const std::string& key, const Values& values) override {
    const auto field = [&](const CallSyntax::Field& form, const Rule& value) -> Rule {
      if (!value) return std::nullopt;
      return fmt::format("{} {} {}", pattern_gbnf(form.open, {}, key), *value, pattern_gbnf(form.close, {}, key));
    };
    if (fields().are_literals()) return field(fields().other, values(*inner_, kAnyType));
    return either("field",
                  std::array{field(fields().string, values(*this, kString)),
                             field(fields().other, values(fields().nest() ? *this : *inner_, kAnyType & ~kString))});
  }

  Rule item(const Values& values) override { return member(key(fields().item_key), values); }

 protected:
  Punctuation punctuation(Type) override {
    return {.open = R"("")", .separator = GbnfBuilder::literal(fields().separator)};
  }

  std::string scalar(const Json& value) override {
    return value.is_string() ? GbnfBuilder::literal(value.get<std::string>()) : Notation::scalar(value);
  }

  std::unique_ptr<Notation> inner_;
};

}  // namespace

std::string pattern_gbnf(std::string_view pattern, std::string_view name, std::string_view key) {
  const std::string_view::iterator slot = std::ranges::find_if(pattern, CallSyntax::is_slot);
  std::string head = GbnfBuilder::literal({pattern.begin(), slot});
  if (slot == pattern.end()) return head;
  std::string_view filling = R"(("number" | "integer" | "boolean" | "null" | "array" | "object"))";
  if (*slot == CallSyntax::name_slot) filling = name;
  if (*slot == CallSyntax::key_slot) filling = key;
  if (*slot == CallSyntax::id_slot) filling = "[a-zA-Z0-9_-]{1,64}";
  if (*slot == CallSyntax::number_slot) filling = "[0-9]{1,6}";
  return fmt::format("{} {} {}", head, filling, pattern_gbnf({slot + 1, pattern.end()}, name, key));
}

std::unique_ptr<Notation> arguments_notation(const CallSyntax& syntax, GbnfBuilder& builder, Budget& budget) {
  auto values = std::make_unique<Notation>(builder, budget);
  if (!syntax.fields) return values;
  const CallSyntax::Fields& fields = *syntax.fields;
  if (!fields.raw_quote().empty()) {
    values = std::make_unique<MarkerQuoteNotation>(builder, budget, fields);
  } else if (fields.are_literals() || fields.has_python_values) {
    values = std::make_unique<PythonNotation>(builder, budget);
  }
  return std::make_unique<FieldNotation>(builder, budget, fields, std::move(values));
}

}  // namespace myna::chat
