#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <optional>
#include <string>

#include "core/error.h"
#include "text/jinja/builtins.h"
#include "text/jinja/operators.h"
#include "text/jinja/printing.h"

namespace myna::jinja {
namespace {

using Self = const Value&;
using Args = const Arguments&;

Value on_string(Self self, std::string_view method, Args args = {}) {
  return call_method(to_string(self), method, args);
}

// A width is a number of spaces, or the text itself.
Value indentation(Self width) { return width.is_string() ? width : find_operator("*")(" ", width); }

template <class Number, class... Base>
std::optional<Number> parse(std::string_view text, Base... base) {
  text.remove_prefix(count_leading(text));
  text.remove_suffix(count_trailing(text));
  if (text.starts_with('+')) text.remove_prefix(1);
  Budget::spend_on_decoding(text.size());
  Number number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number, base...);
  return error == std::errc() && end == text.data() + text.size() ? std::optional(number) : std::nullopt;
}

std::optional<double> as_real(Self self) {
  if (self.is_string()) return parse<double>(self.view());
  return self.is_number() || self.is_undefined() ? std::optional(self.real()) : std::nullopt;
}

Value to_float(Self self, Args args) {
  const auto number = as_real(self);
  return number ? Value(*number) : args.get(0, "default", 0.0);
}

Value to_int(Self self, Args args) {
  if (self.is_whole()) return self.integer();
  if (self.is_string()) {
    const std::int64_t base = args.get(1, "base", 10).index();
    require(base >= 2 && base <= 36, "expected a base from 2 to 36, found {}", base);
    const std::string_view digits = self.view().substr(base == 16 && self.view().starts_with("0x") ? 2 : 0);
    if (const auto number = parse<std::int64_t>(digits, static_cast<int>(base))) return *number;
  }
  const auto number = as_real(self);
  return number && std::isfinite(*number) ? truncate(*number) : args.get(0, "default", 0);
}

Value round(Self self, Args args) {
  const std::int64_t precision = std::clamp<std::int64_t>(args.get(0, "precision", 0).index(), -300, 300);
  const Value method = args.get(1, "method", "common");
  const double scale = std::pow(10.0, precision), number = self.real();
  if (method.view() == "ceil") return std::ceil(number * scale) / scale;
  if (method.view() == "floor") return std::floor(number * scale) / scale;
  if (precision >= 0) return self.is_whole() ? self : to_float(Text(fmt::format("{:.{}f}", number, precision)), {});
  const double unit = std::pow(10.0, -precision), rounded = std::nearbyint(number / unit) * unit;
  return self.is_whole() ? truncate(rounded) : rounded;
}

Value with_default(Self self, Args args) {
  const bool missing = self.is_undefined() || (args.get(1, "boolean", false).truthy() && !self.truthy());
  return missing ? args.get(0, "default_value", "") : self;
}

Value format(Self self, Args args) {
  const Value values = args.named.empty() ? Value(args.positional, ListKind::tuple) : Value(args.named);
  return format_with_percent(to_string(self).text(), values);
}

Value indent(Self self, Args args) {
  const Value margin = indentation(args.get(0, "width", 4));
  const bool indents_first = args.get(1, "first", false).truthy(), indents_blank = args.get(2, "blank", false).truthy();
  Text text;
  for (bool first = true; const Value& line : call_method(add(self, "\n"), "splitlines").items()) {
    if (!first) text.append("\n");
    if (std::exchange(first, false) ? indents_first : indents_blank || line.truthy()) text.append(margin.text());
    text.append(line.text());
  }
  return text;
}

Value replace(Self self, Args args) {
  const Value count = args.get(2, "count", nullptr);
  return call_method(
      to_string(self).text(), "replace",
      {{to_string(args.required(0, "old")), to_string(args.required(1, "new")), count.is_none() ? -1 : count}});
}

// Unlike str.title, this begins words only after white space, hyphens and opening brackets.
Value title(Self self, Args) {
  const auto separates = [](char32_t code) {
    return is_space(code) || std::u32string_view(U"-({[<").find(code) != Text::npos;
  };
  const Value string = to_string(self);
  Text text;
  for (std::size_t begin = 0; begin < string.text().size();) {
    const std::string_view rest = string.view().substr(begin);
    const std::size_t size = std::max(count_leading(rest, separates), count_leading(rest, std::not_fn(separates)));
    text.append(call_method(string.text().slice(begin, begin + size), "capitalize").text());
    begin += size;
  }
  return text;
}

Value shorten(Self self, Args args) {
  const std::int64_t length = args.get(0, "length", 255).index();
  const Value end = args.get(2, "end", "...");
  if (static_cast<std::int64_t>(self.length()) <= length + args.get(3, "leeway", 5).index()) return self;
  const Value kept = get_slice(self, 0, length - static_cast<std::int64_t>(end.length()), nullptr);
  const bool cuts_words = args.get(1, "killwords", false).truthy();
  return add(cuts_words ? kept : get_item(call_method(kept, "rsplit", {{" ", 1}}), 0), end);
}

Value count_words(Self self, Args) {
  int words = 0;
  for (bool in_word = false; const Value& character : to_string(self).items()) {
    const bool is_word = character.view() == "_" || call_method(character, "isalnum").truthy();
    if (!std::exchange(in_word, is_word) && is_word) ++words;
  }
  return words;
}

// transformers replaces Jinja's filter by json.dumps.
Value tojson(Self self, Args args) {
  JsonStyle style{.ensure_ascii = args.get(0, "ensure_ascii", false).truthy(),
                  .sort_keys = args.get(3, "sort_keys", false).truthy()};
  if (const Value width = args.get(1, "indent", nullptr); !width.is_none()) {
    style.indent = indentation(width).text();
    style.item_separator = Text(",");
  }
  if (const Value separators = args.get(2, "separators", nullptr); !separators.is_none()) {
    style.item_separator = get_item(separators, 0).text();
    style.key_separator = get_item(separators, 1).text();
  }
  return to_json(self, style);
}

Value attribute(Self self, Args args) {
  const Value name = args.required(0, "name");
  return self.is_dict() && find_method(self, name.view()) == nullptr ? Value::undefined(name)
                                                                     : get_attribute(self, name);
}

}  // namespace

const Builtins& scalar_filters() {
  static const Builtins filters = {
      {"abs", [](Self self, Args) { return self.real() < 0 ? negate(self) : self; }},
      {"attr", attribute},
      {"capitalize", [](Self self, Args) { return on_string(self, "capitalize"); }},
      {"center", [](Self self, Args args) { return on_string(self, "center", {Values(1, args.get(0, "width", 80))}); }},
      {"d", with_default},
      {"default", with_default},
      {"e", [](Self self, Args) { return escape(self); }},
      {"escape", [](Self self, Args) { return escape(self); }},
      {"float", to_float},
      {"forceescape", [](Self self, Args) { return escape(to_string(self).text()); }},
      {"format", format},
      {"indent", indent},
      {"int", to_int},
      {"lower", [](Self self, Args) { return on_string(self, "lower"); }},
      {"replace", replace},
      {"round", round},
      {"safe", [](Self self, Args) { return Value::markup(to_string(self).text()); }},
      {"string", [](Self self, Args) { return to_string(self); }},
      {"title", title},
      {"tojson", tojson},
      {"trim", [](Self self, Args args) { return on_string(self, "strip", args); }},
      {"truncate", shorten},
      {"upper", [](Self self, Args) { return on_string(self, "upper"); }},
      {"wordcount", count_words},
  };
  return filters;
}

}  // namespace myna::jinja
