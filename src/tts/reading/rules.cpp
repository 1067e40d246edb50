#include "tts/reading/rules.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <fmt/format.h>
#include <pcre2.h>

#include <algorithm>
#include <ranges>

#include "core/error.h"
#include "text/characters.h"
#include "text/lists.h"
#include "text/tokenizer/normalizer.h"
#include "text/utf8.h"

namespace myna::reading {
namespace {

constexpr std::size_t kMostGroups = 16;
constexpr std::size_t kLongestWord = 64;  // In bytes.

bool continues_character(char byte) { return (byte & 0xC0) == 0x80; }

PCRE2_SPTR code_units(std::string_view text) { return reinterpret_cast<PCRE2_SPTR>(text.empty() ? "" : text.data()); }

std::size_t next_character(std::string_view text, std::size_t at) {
  ++at;
  while (at < text.size() && continues_character(text[at])) ++at;
  return at;
}

std::string in_lower_case(std::u32string_view word) { return Normalizer{.lowers_case = true}(to_utf8(word)); }

void append_apart(std::string& text, std::string_view more) {
  if (!text.empty() && !more.empty()) {
    const char32_t last = code_points(text.substr(text.size() - std::min<std::size_t>(text.size(), 4))).back();
    const char32_t first = code_points(more.substr(0, 4)).front();
    const auto is_spaced = [](char32_t c) { return characters::is_alphanumeric(c) && !characters::is_unspaced(c); };
    if (is_spaced(last) && is_spaced(first)) text += ' ';
  }
  text += more;
}

std::string filled(std::string_view form, const Match& match) {
  std::string words;
  for (std::size_t at = 0; at < form.size(); ++at) {
    const bool is_group = form[at] == '$' && at + 1 < form.size() && characters::is_ascii_digit(form[at + 1]);
    words += is_group ? match[form[++at] - '0'] : std::string(1, form[at]);
  }
  return words;
}

// A term may use those before it.
std::string with_terms(std::string pattern, const Terms& terms) {
  for (const auto& [name, meaning] : terms | std::views::reverse) {
    const std::string mark = fmt::format("<{}>", name);
    for (std::size_t at = pattern.find(mark); at != std::string::npos; at = pattern.find(mark, at))
      pattern.replace(at, mark.size(), "(?:" + meaning + ")");
  }
  return pattern;
}

}  // namespace

std::string Match::operator[](std::size_t group) const {
  if (2 * group >= bounds.size() || bounds[2 * group] == PCRE2_UNSET) return "";
  return std::string(text.substr(bounds[2 * group], bounds[2 * group + 1] - bounds[2 * group]));
}

std::int64_t Match::integer(std::size_t group) const { return integer_of((*this)[group]); }

std::string Match::previous_word() const {
  std::u32string near = code_points(before().substr(bounds[0] - std::min(bounds[0], kLongestWord)));
  if (!near.ends_with(U' ')) return "";
  near.pop_back();
  return in_lower_case(
      {std::ranges::find_if_not(near | std::views::reverse, characters::is_letter).base(), near.end()});
}

std::string Match::next_word() const {
  if (!after().starts_with(' ')) return "";
  const std::u32string near = code_points(after().substr(1, kLongestWord));
  return in_lower_case({near.begin(), std::ranges::find_if_not(near, characters::is_letter)});
}

bool Match::follows(std::string_view words) const { return is_among(previous_word(), words); }
bool Match::precedes(std::string_view words) const { return is_among(next_word(), words); }

// NOLINTNEXTLINE(modernize-use-string-view): every caller adds it to a string.
std::string Match::final_stop() const {
  static const Pattern kOnlyClosers(R"(^["')\]”»]*$)");
  return (*this)[0].ends_with('.') && kOnlyClosers.occurs_in(after()) ? "." : "";
}

bool is_among(std::string_view word, std::string_view words) { return has_word(words, word); }

std::int64_t integer_of(std::string_view text) {
  std::int64_t value = 0;
  for (int digits = 0; const char byte : text) {
    if (characters::is_ascii_digit(byte) && ++digits <= 18) value = 10 * value + (byte - '0');
  }
  return value;
}

Pattern::Pattern(std::string_view source) {
  int error = 0;
  PCRE2_SIZE offset = 0;
  code_.reset(pcre2_compile(code_units(source), source.size(), PCRE2_UTF | PCRE2_UCP, &error, &offset, nullptr),
              pcre2_code_free);
  require(code_ != nullptr, "a rule of reading has error {} of PCRE2 at byte {} of {}", error, offset, source);
}

std::optional<Match> Pattern::find(std::string_view text, std::size_t from) const {
  thread_local const std::unique_ptr<pcre2_match_data, void (*)(pcre2_match_data*)> found(
      pcre2_match_data_create(kMostGroups, nullptr), pcre2_match_data_free);
  const int groups =
      pcre2_match(code_.get(), code_units(text), text.size(), from, PCRE2_NO_UTF_CHECK, found.get(), nullptr);
  if (groups <= 0) return std::nullopt;
  const PCRE2_SIZE* bounds = pcre2_get_ovector_pointer(found.get());
  return Match{.text = text, .bounds = {bounds, bounds + 2 * groups}};
}

int Pattern::count(std::string_view text) const {
  int count = 0;
  for (auto match = find(text); match; match = find(text, match->bounds[1])) ++count;
  return count;
}

Glossary::Glossary(std::string_view entries) {
  for (const std::string& entry : split(entries, '|')) {
    const std::size_t middle = entry.rfind('=');
    entries_[entry.substr(0, middle)] = entry.substr(middle + 1);
  }
}

std::optional<std::string> Glossary::find(std::string_view written) const {
  const auto found = entries_.find(written);
  return found == entries_.end() ? std::nullopt : std::optional(found->second);
}

std::string Glossary::pattern() const {
  std::string alternatives;
  // In reverse order a form precedes every form that it begins with.
  for (const auto& [written, said] : entries_ | std::views::reverse)
    alternatives += fmt::format(R"({}\Q{}\E)", alternatives.empty() ? "" : "|", written);
  return alternatives;
}

Rules::Rules(const Terms& terms, std::initializer_list<Rule> rules) {
  for (const Rule& rule : rules) {
    Pattern pattern(with_terms(std::string(rule.pattern), terms));
    if (const auto* form = std::get_if<std::string_view>(&rule.words)) {
      rules_.emplace_back(std::move(pattern), [form = std::string(*form)](const Match& m) { return filled(form, m); });
    } else {
      rules_.emplace_back(std::move(pattern), std::get<1>(rule.words));
    }
  }
}

std::string Rules::apply(std::string text, const Language& language) const {
  for (const auto& [pattern, words_for] : rules_) {
    std::string written;
    std::size_t copied = 0;
    for (std::size_t from = 0; from < text.size();) {
      std::optional<Match> match = pattern.find(text, from);
      if (!match) break;
      match->language = language;
      const std::size_t start = match->bounds[0], end = match->bounds[1];
      from = next_character(text, start);
      const Words words = words_for(*match);
      if (!words) continue;
      append_apart(written, std::string_view(text).substr(copied, start - copied));
      append_apart(written, *words);
      copied = end;
      from = std::max(from, end);
    }
    if (copied == 0 && written.empty()) continue;
    append_apart(written, std::string_view(text).substr(copied));
    text = std::move(written);
  }
  return text;
}

std::string join_words(std::initializer_list<std::string_view> words) {
  std::string joined;
  for (const std::string_view word : words) {
    if (!joined.empty() && !word.empty()) joined += ' ';
    joined += word;
  }
  return joined;
}

}  // namespace myna::reading
