#include "text/jinja/printing.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "core/error.h"
#include "text/unicode_category.h"

namespace myna::jinja {
namespace {

using Type = Value::Type;
using Replacement = std::optional<std::string>;

// fmt chooses the same digits and notation as Python, but writes 1.0 as 1.
std::string real_repr(double number) {
  if (std::isnan(number)) return "nan";
  const std::string digits = fmt::format("{}", number);
  return digits.find_first_of(".ei") == std::string::npos ? digits + ".0" : digits;
}

bool is_printable(char32_t code) {
  const auto category = unicode_category(code);
  return code == ' ' || (category != UTF8PROC_CATEGORY_CN && category < UTF8PROC_CATEGORY_ZS);
}

Replacement common_escape(char32_t code, char quote) {
  if (code == '\\' || code == static_cast<char32_t>(quote)) return std::string{'\\', static_cast<char>(code)};
  if (code == '\n') return "\\n";
  if (code == '\r') return "\\r";
  if (code == '\t') return "\\t";
  return {};
}

void print_string_repr(Text& out, const Text& text) {
  const bool only_single = text.view().find('\'') != Text::npos && text.view().find('"') == Text::npos;
  const std::string_view quote = only_single ? "\"" : "'";
  out.append(quote).append_replacing(text, [&](char32_t code) -> Replacement {
    if (auto escaped = common_escape(code, quote[0]); escaped || is_printable(code)) return escaped;
    const std::uint32_t number = code;
    if (number < 0x100) return fmt::format("\\x{:02x}", number);
    return number < 0x10000 ? fmt::format("\\u{:04x}", number) : fmt::format("\\U{:08x}", number);
  });
  out.append(quote);
}

void print_list_repr(Text& out, const List& list) {
  const bool is_tuple = list.kind() == ListKind::tuple;
  out.append(is_tuple ? "(" : "[");
  for (const char* separator = ""; const Value& item : list.items()) {
    print_repr(out.append(std::exchange(separator, ", ")), item);
  }
  if (is_tuple && list.items().size() == 1) out.append(",");
  out.append(is_tuple ? ")" : "]");
}

void print_dict_repr(Text& out, const Dict& dict) {
  out.append("{");
  for (const char* separator = ""; const auto& [key, value] : dict.entries()) {
    print_repr(out.append(std::exchange(separator, ", ")), key);
    print_repr(out.append(": "), value);
  }
  out.append("}");
}

void print_object_repr(Text& out, const Object& object) {
  out.append("<").append(object.type_name());
  if (const auto* space = dynamic_cast<const Namespace*>(&object)) print_repr(out.append(" "), space->attributes());
  out.append(">");
}

class JsonWriter {
 public:
  JsonWriter(Text& out, const JsonStyle& style) : out_(out), style_(style) {}

  void write(const Value& value) {
    const Nesting nesting;
    switch (value.type()) {
      case Type::none: out_.append("null"); break;
      case Type::boolean: out_.append(value.truthy() ? "true" : "false"); break;
      case Type::integer: print(out_, value); break;
      case Type::real: write_real(value.real()); break;
      case Type::string: write_string(value.text()); break;
      case Type::list: write_all("[", value.list().items(), "]"); break;
      case Type::dict: write_all("{", in_order(value.dict().entries()), "}"); break;
      default: value.reject("a value that JSON can hold");
    }
  }

 private:
  Entries in_order(const Entries& entries) const { return style_.sort_keys ? sorted_by_key(entries, false) : entries; }

  void write(const std::pair<Value, Value>& entry) {
    write_string(entry.first.is_string() ? entry.first.text() : to_json(entry.first, {}));
    out_.append(style_.key_separator);
    write(entry.second);
  }

  template <class Items>
  void write_all(std::string_view open, const Items& items, std::string_view close) {
    out_.append(open);
    ++level_;
    for (const auto& item : items) {
      if (&item != items.data()) out_.append(style_.item_separator);
      start_line();
      write(item);
    }
    --level_;
    if (!items.empty()) start_line();
    out_.append(close);
  }

  void start_line() {
    if (!style_.indent) return;
    Budget::spend(level_ / 4);
    out_.append("\n");
    for (int i = 0; i < level_; ++i) out_.append(*style_.indent);
  }

  void write_real(double number) {
    if (std::isinf(number)) {
      out_.append(number > 0 ? "Infinity" : "-Infinity");
    } else {
      out_.append(std::isnan(number) ? "NaN" : real_repr(number));
    }
  }

  void write_string(const Text& text) {
    out_.append("\"").append_replacing(text, [&](char32_t code) -> Replacement {
      if (auto escaped = common_escape(code, '"')) return escaped;
      if (code == '\b') return "\\b";
      if (code == '\f') return "\\f";
      if (code >= ' ' && (code < 0x7F || !style_.ensure_ascii)) return {};
      const std::uint32_t number = code;
      if (number < 0x10000) return fmt::format("\\u{:04x}", number);
      return fmt::format("\\u{:04x}\\u{:04x}", 0xD800 + ((number - 0x10000) >> 10), 0xDC00 + (number & 0x3FF));
    });
    out_.append("\"");
  }

  Text& out_;
  const JsonStyle& style_;
  int level_ = 0;
};

}  // namespace

void print(Text& out, const Value& value) {
  if (value.is_string()) {
    out.append(value.text());
  } else if (!value.is_undefined()) {
    print_repr(out, value);
  }
}

void print_repr(Text& out, const Value& value) {
  const Nesting nesting;
  switch (value.type()) {
    case Type::undefined:
    case Type::none: out.append(value.type_name()); break;
    case Type::boolean: out.append(value.truthy() ? "True" : "False"); break;
    case Type::integer: out.append(fmt::format("{}", value.integer())); break;
    case Type::real: out.append(real_repr(value.real())); break;
    case Type::string: print_string_repr(out, value.text()); break;
    case Type::list: print_list_repr(out, value.list()); break;
    case Type::dict: print_dict_repr(out, value.dict()); break;
    case Type::object: print_object_repr(out, value.object()); break;
  }
}

Value to_string(const Value& value) {
  if (value.is_string()) return value;
  Text text;
  print(text, value);
  return text;
}

Value escape(const Value& value) {
  if (value.is_markup()) return value;
  Text escaped;
  escaped.append_replacing(to_string(value).text(), [](char32_t code) -> Replacement {
    switch (code) {
      case '&': return "&amp;";
      case '<': return "&lt;";
      case '>': return "&gt;";
      case '\'': return "&#39;";
      case '"': return "&#34;";
      default: return {};
    }
  });
  return Value::markup(std::move(escaped));
}

Text to_json(const Value& value, const JsonStyle& style) {
  Text out;
  JsonWriter(out, style).write(value);
  return out;
}

}  // namespace myna::jinja
