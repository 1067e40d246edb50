#include <utf8proc.h>

#include <algorithm>
#include <string>

#include "core/error.h"
#include "text/jinja/builtins.h"
#include "text/jinja/operators.h"
#include "text/jinja/printing.h"
#include "text/unicode_category.h"
#include "text/utf8.h"

namespace myna::jinja {
namespace {

using Self = const Value&;
using Args = const Arguments&;

constexpr std::size_t npos = Text::npos;

enum class Side { left, right, both };

bool is_upper(char32_t code) { return unicode_category(code) == UTF8PROC_CATEGORY_LU; }
bool is_lower(char32_t code) { return unicode_category(code) == UTF8PROC_CATEGORY_LL; }
bool is_cased(char32_t code) { return is_upper(code) || is_lower(code); }
bool is_digit(char32_t code) { return unicode_category(code) == UTF8PROC_CATEGORY_ND; }
bool is_letter(char32_t code) {
  return unicode_category(code) >= UTF8PROC_CATEGORY_LU && unicode_category(code) <= UTF8PROC_CATEGORY_LO;
}
bool is_numeric(char32_t code) {
  return unicode_category(code) >= UTF8PROC_CATEGORY_ND && unicode_category(code) <= UTF8PROC_CATEGORY_NO;
}
bool is_alphanumeric(char32_t code) { return is_letter(code) || is_numeric(code); }
bool is_not_space(char32_t code) { return !is_space(code); }
bool is_within_line(char32_t code) {
  return std::u32string_view(U"\n\v\f\r\x1C\x1D\x1E\x85\u2028\u2029").find(code) == npos;
}

// Markup stays markup.
Value like(Self self, Text text) { return self.is_markup() ? Value::markup(std::move(text)) : Value(std::move(text)); }

template <bool (*Matches)(char32_t)>
Value consists_of(Self self, Args) {
  return self.truthy() && count_leading(self.view(), Matches) == self.text().size();
}

bool has_any(Self self, bool (*matches)(char32_t)) {
  return count_leading(self.view(), std::not_fn(matches)) < self.text().size();
}

// `raises` is given each character and the one before it, which is 0 at the start.
Value change_case(Self self, bool (*raises)(char32_t code, char32_t previous)) {
  Text changed;
  char32_t previous = 0;
  changed.append_replacing(self.text(), [&](char32_t code) -> std::optional<std::string> {
    const bool raised = raises(code, std::exchange(previous, code));
    if (raised && code == U'ß') return "SS";
    const auto other = static_cast<char32_t>((raised ? utf8proc_toupper : utf8proc_tolower)(static_cast<int>(code)));
    return other != code ? std::optional(to_utf8(other)) : std::nullopt;
  });
  return like(self, std::move(changed));
}

template <Side Where>
Value strip(Self self, Args args) {
  const Value characters = args.get(0, "chars", nullptr);
  const auto strips = [&](char32_t code) {
    return characters.is_none() ? is_space(code) : search(characters.view(), to_utf8(code)) != npos;
  };
  const std::size_t begin = Where == Side::right ? 0 : count_leading(self.view(), strips);
  const std::size_t dropped = Where == Side::left ? 0 : count_trailing(self.view().substr(begin), strips);
  return like(self, self.text().slice(begin, self.text().size() - dropped));
}

// Where up to `limit` separate matches begin, counted from one side but in rising order. A negative limit is none.
std::vector<std::size_t> find_all(std::string_view text, std::string_view wanted, std::int64_t limit, Side from) {
  std::vector<std::size_t> found;
  if (from == Side::right) {
    Budget::spend_on_search(text.size() + wanted.size());
    found = find_all(std::string(text.rbegin(), text.rend()), std::string(wanted.rbegin(), wanted.rend()), limit,
                     Side::left);
    for (std::size_t& offset : found) offset = text.size() - offset - wanted.size();
    std::ranges::reverse(found);
  } else if (wanted.empty()) {
    found = character_offsets(text);
    if (limit >= 0 && limit < std::ssize(found)) found.resize(limit);
  } else {
    for (std::size_t at = 0; std::ssize(found) != limit && (at = search(text, wanted, at)) != npos;
         at += wanted.size()) {
      found.push_back(at);
    }
  }
  return found;
}

Values split_words(const Text& text, std::int64_t limit, Side from) {
  const bool forward = from == Side::left;
  std::string_view rest = text.view();
  const auto take = [&](bool (*matches)(char32_t)) {
    const std::size_t size = forward ? count_leading(rest, matches) : count_trailing(rest, matches);
    const std::size_t begin = rest.data() - text.view().data() + (forward ? 0 : rest.size() - size);
    rest = rest.substr(forward ? size : 0, rest.size() - size);
    return text.slice(begin, begin + size);
  };
  Values words;
  for (take(is_space); !rest.empty(); take(is_space)) {
    words.emplace_back(std::ssize(words) == limit ? take([](char32_t) { return true; }) : take(is_not_space));
  }
  if (!forward) std::ranges::reverse(words);
  return words;
}

template <Side From>
Value split(Self self, Args args) {
  const Value separator = args.get(0, "sep", nullptr);
  const std::int64_t limit = args.get(1, "maxsplit", -1).index();
  if (separator.is_none()) return split_words(self.text(), limit, From);
  require(!separator.view().empty(), "the separator is empty");
  Values parts;
  std::size_t begin = 0;
  for (const std::size_t at : find_all(self.view(), separator.view(), limit, From)) {
    parts.emplace_back(self.text().slice(std::exchange(begin, at + separator.text().size()), at));
  }
  parts.emplace_back(self.text().slice(begin));
  return parts;
}

Value split_lines(Self self, Args args) {
  const bool keeps_ends = args.get(0, "keepends", false).truthy();
  Values lines;
  for (std::size_t begin = 0; begin < self.text().size();) {
    const std::size_t end = begin + count_leading(self.view().substr(begin), is_within_line);
    const std::string_view rest = self.view().substr(end);
    const std::size_t next = end + (rest.starts_with("\r\n") ? 2 : first_character(rest).size);
    lines.emplace_back(self.text().slice(std::exchange(begin, next), keeps_ends ? next : end));
  }
  return lines;
}

template <Side From>
Value partition(Self self, Args args) {
  const Value separator = args.required(0, "sep");
  const Values parts = split<From>(self, {{separator, 1}}).items();
  if (parts.size() == 2) return {Values{parts[0], separator, parts[1]}, ListKind::tuple};
  return {From == Side::left ? Values{self, "", ""} : Values{"", "", self}, ListKind::tuple};
}

Value replace(Self self, Args args) {
  const Value old = args.required(0, "old"), replacement = args.required(1, "new");
  Text text;
  std::size_t begin = 0;
  for (const std::size_t at : find_all(self.view(), old.view(), args.get(2, "count", -1).index(), Side::left)) {
    text.append(self.text(), std::exchange(begin, at + old.text().size()), at).append(replacement.text());
  }
  return like(self, std::move(text.append(self.text(), begin)));
}

// The part between the optional arguments `start` and `end`.
Value window(Self self, Args args) {
  if (args.positional.size() < 2) return self;
  return get_slice(self, args.positional[1], args.get(2, "end", nullptr), nullptr);
}

template <Side From>
Value find(Self self, Args args) {
  const Value part = window(self, args), start = args.get(1, "start", nullptr);
  const auto found = find_all(part.view(), args.required(0, "sub").view(), 1, From);
  if (found.empty()) return -1;
  const std::size_t skipped = start.is_none() ? 0 : get_slice(self, nullptr, start, nullptr).length();
  return skipped + character_offsets(part.view().substr(0, found[0])).size() - 1;
}

template <Side From>
Value index(Self self, Args args) {
  Value position = find<From>(self, args);
  require(position.integer() >= 0, "the substring is not in the string");
  return position;
}

Value count(Self self, Args args) {
  return find_all(window(self, args).view(), args.required(0, "sub").view(), -1, Side::left).size();
}

template <Side Where>
Value has_affix(Self self, Args args) {
  const Value part = window(self, args), wanted = args.required(0, "affix");
  return std::ranges::any_of(wanted.is_list() ? wanted.items() : Values(1, wanted), [&](const Value& affix) {
    Budget::spend_on_search(affix.text().size());
    return Where == Side::left ? part.view().starts_with(affix.view()) : part.view().ends_with(affix.view());
  });
}

template <Side Where>
Value remove_affix(Self self, Args args) {
  if (!has_affix<Where>(self, args).truthy()) return self;
  const std::size_t size = args.required(0, "affix").text().size();
  return Where == Side::left ? self.text().slice(size) : self.text().slice(0, self.text().size() - size);
}

template <Side Where>
Value pad(Self self, Args args) {
  const std::int64_t width = args.required(0, "width").index();
  const std::int64_t missing = std::max<std::int64_t>(0, width - static_cast<std::int64_t>(self.length()));
  std::int64_t before = Where == Side::left ? missing : 0;
  if (Where == Side::both) before = missing / 2 + (missing & width & 1);  // Python's rounding.
  const auto filling = [&](std::int64_t size) { return find_operator("*")(args.get(1, "fillchar", " "), size); };
  return add(add(filling(before), self), filling(missing - before));
}

Value fill_with_zeros(Self self, Args args) {
  const int sign = self.view().starts_with('-') || self.view().starts_with('+') ? 1 : 0;
  const Value digits = pad<Side::left>(self.text().slice(sign), {{args.required(0, "width").index() - sign, "0"}});
  return add(self.text().slice(0, sign), digits);
}

Value join(Self self, Args args) {
  Text text;
  for (bool first = true; const Value& item : args.required(0, "iterable").items()) {
    if (!std::exchange(first, false)) text.append(self.text());
    text.append(item.text());
  }
  return text;
}

Value lower(Self self, Args) {
  return change_case(self, [](char32_t, char32_t) { return false; });
}

Value upper(Self self, Args) {
  return change_case(self, [](char32_t, char32_t) { return true; });
}

Value capitalize(Self self, Args) {
  return change_case(self, [](char32_t, char32_t previous) { return previous == 0; });
}

Value title(Self self, Args) {
  return change_case(self, [](char32_t, char32_t previous) { return !is_cased(previous); });
}

Value swap_case(Self self, Args) {
  return change_case(self, [](char32_t code, char32_t) { return is_lower(code); });
}

}  // namespace

const Builtins& string_methods() {
  static const Builtins methods = {
      {"capitalize", capitalize},
      {"casefold", lower},
      {"center", pad<Side::both>},
      {"count", count},
      {"endswith", has_affix<Side::right>},
      {"find", find<Side::left>},
      {"format", [](Self self, Args args) -> Value { return format_with_braces(self.text(), args); }},
      {"index", index<Side::left>},
      {"isalnum", consists_of<is_alphanumeric>},
      {"isalpha", consists_of<is_letter>},
      {"isdecimal", consists_of<is_digit>},
      {"isdigit", consists_of<is_digit>},
      {"islower", [](Self self, Args) -> Value { return has_any(self, is_lower) && !has_any(self, is_upper); }},
      {"isnumeric", consists_of<is_numeric>},
      {"isspace", consists_of<is_space>},
      {"isupper", [](Self self, Args) -> Value { return has_any(self, is_upper) && !has_any(self, is_lower); }},
      {"join", join},
      {"ljust", pad<Side::right>},
      {"lower", lower},
      {"lstrip", strip<Side::left>},
      {"partition", partition<Side::left>},
      {"removeprefix", remove_affix<Side::left>},
      {"removesuffix", remove_affix<Side::right>},
      {"replace", replace},
      {"rfind", find<Side::right>},
      {"rindex", index<Side::right>},
      {"rjust", pad<Side::left>},
      {"rpartition", partition<Side::right>},
      {"rsplit", split<Side::right>},
      {"rstrip", strip<Side::right>},
      {"split", split<Side::left>},
      {"splitlines", split_lines},
      {"startswith", has_affix<Side::left>},
      {"strip", strip<Side::both>},
      {"swapcase", swap_case},
      {"title", title},
      {"upper", upper},
      {"zfill", fill_with_zeros},
  };
  return methods;
}

}  // namespace myna::jinja
