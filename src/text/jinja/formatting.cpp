#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <string>

#include "core/error.h"
#include "text/jinja/operators.h"
#include "text/jinja/printing.h"

namespace myna::jinja {
namespace {

constexpr std::string_view digits = "0123456789";

Value repr(const Value& value) {
  Text text;
  print_repr(text, value);
  return text;
}

void require_short_numbers(std::string_view spec) {
  const auto is_digit = [](char c, char) { return digits.find(c) != Text::npos; };
  require(std::ranges::search_n(spec, 5, '0', is_digit).empty(), "the format '{:.40}' is too wide", spec);
}

std::string group_thousands(std::string number) {
  const std::size_t first = number.find_first_of(digits);
  if (first == Text::npos) return number;
  for (auto end = std::min(number.find_first_not_of(digits, first), number.size()); end > first + 3;) {
    number.insert(end -= 3, 1, ',');
  }
  return number;
}

// fmt's specifications are Python's, but for the comma.
void print_formatted(Text& out, const Value& value, std::string spec) {
  if (spec.empty()) return print(out, value);
  const bool grouped = value.is_number() && std::erase(spec, ',') > 0;
  require_short_numbers(spec);
  const std::string format = fmt::format("{{:{}}}", spec);
  const bool as_real = !value.is_whole() || format.find_first_of("eEfFgG", format.size() - 2) != Text::npos;
  try {
    if (value.is_number()) {
      const std::string number = as_real ? fmt::format(fmt::runtime(format), value.real())
                                         : fmt::format(fmt::runtime(format), value.integer());
      Budget::spend_on_decoding(number.size());
      out.append(grouped ? group_thousands(number) : number);
    } else {
      const Value string = to_string(value);
      Budget::spend_on_decoding(string.text().size());
      out.append(fmt::format(fmt::runtime(format), string.view()), !string.text().user_ranges().empty());
    }
  } catch (const fmt::format_error&) {
    fail("the format '{:.40}' does not suit {}", spec, value.type_name());
  }
}

// `options` are the flags, width and precision between the percent sign and `conversion`.
void print_percent_field(Text& out, Value value, std::string_view options, char conversion) {
  const std::string_view flags = options.substr(0, options.find_first_not_of("-+ #0"));
  const std::string_view size = options.substr(flags.size());
  const auto has = [&](char flag) { return flags.find(flag) != Text::npos; };
  if (conversion == 's' || conversion == 'r') {
    const std::string spec = size.empty() ? "" : fmt::format("{}{}", has('-') ? '<' : '>', size);
    return print_formatted(out, conversion == 's' ? to_string(value) : repr(value), spec);
  }
  if (!value.is_number()) value.reject("a number");
  if (conversion == 'i') conversion = 'd';
  if (conversion == 'd') value = truncate(value);
  std::string spec = has('-') ? "<" : "";
  for (const char flag : {'+', ' ', '#', '0'}) {
    if (has(flag)) spec += flag;
  }
  print_formatted(out, value, fmt::format("{}{}{}", spec, size, conversion));
}

// `field` is such as "", "0", "name" or "0.key[1]".
Value brace_argument(const Text& field, const Arguments& arguments, std::size_t& next) {
  const auto as_key = [](const Text& name) -> Value {
    std::size_t number = 0;
    const char *begin = name.view().data(), *end = begin + name.size();
    return !name.empty() && std::from_chars(begin, end, number).ptr == end ? Value(number) : Value(name);
  };
  std::size_t end = field.view().find_first_of(".[");
  const Value first = end == 0 || field.empty() ? Value(next++) : as_key(field.slice(0, end));
  Value value = first.is_string() ? arguments.required(Text::npos, first.view())
                                  : arguments.required(first.index(), to_string(first).view());
  while (end != Text::npos) {
    const std::size_t begin = end + 1;
    end = field.view().find_first_of(".[", begin);
    const Text name = field.slice(begin, end);
    value = get_item(value, as_key(name.slice(0, name.view().find(']'))));
  }
  return value;
}

}  // namespace

Text format_with_percent(const Text& format, const Value& values) {
  const Values items = values.is_list(ListKind::tuple) ? values.items() : Values{values};
  const std::string_view view = format.view();
  Text out;
  std::size_t used = 0, position = 0;
  for (std::size_t percent = 0; (percent = search(view, "%", position)) != Text::npos;) {
    out.append(format, position, percent);
    const std::size_t key_end = view.substr(percent).starts_with("%(") ? search(view, ")", percent) : percent;
    require(key_end != Text::npos, "a format lacks ')'");
    const std::size_t last = view.find_first_not_of("-+ #.0123456789", key_end + 1);
    require(last != Text::npos, "a format ends after '%'");
    Budget::spend_on_decoding(last - percent);
    position = last + 1;
    if (view[last] == '%') {
      out.append("%");
      continue;
    }
    const bool by_key = key_end > percent;
    require(by_key || used < items.size(), "a format needs more than {} values", items.size());
    const Value value = by_key ? get_item(values, format.slice(percent + 2, key_end)) : items[used++];
    print_percent_field(out, value, view.substr(key_end + 1, last - key_end - 1), view[last]);
  }
  require(used == items.size() || values.is_dict(), "a format uses {} of its {} values", used, items.size());
  out.append(format, position);
  return out;
}

Text format_with_braces(const Text& format, const Arguments& arguments) {
  const std::string_view view = format.view();
  Budget::spend_on_decoding(view.size());
  Text out;
  std::size_t next = 0, position = 0;
  for (std::size_t brace = 0; (brace = view.find_first_of("{}", position)) != Text::npos;) {
    if (brace + 1 < view.size() && view[brace + 1] == view[brace]) {
      out.append(format, position, brace + 1);
      position = brace + 2;
      continue;
    }
    const std::size_t close = view.find('}', brace);
    require(view[brace] == '{' && close != Text::npos, "a format has a single '{}'", view[brace]);
    out.append(format, position, brace);
    const std::size_t name_end = view.find_first_of("!:}", brace), colon = view.find_first_of(":}", brace);
    Value value = brace_argument(format.slice(brace + 1, name_end), arguments, next);
    if (view[name_end] == '!') value = view[name_end + 1] == 'r' ? repr(value) : to_string(value);
    print_formatted(out, value, std::string(format.slice(colon + 1, close).view()));
    position = close + 1;
  }
  out.append(format, position);
  return out;
}

}  // namespace myna::jinja
