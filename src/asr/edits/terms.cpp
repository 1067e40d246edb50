#include "asr/edits/terms.h"

#include <utf8proc.h>

#include <algorithm>
#include <cstdlib>
#include <memory>

#include "core/ascii.h"
#include "text/characters.h"
#include "text/lists.h"
#include "text/unicode_category.h"
#include "text/utf8.h"

namespace myna {
namespace {

using namespace characters;

bool is_apostrophe(char32_t c) { return c == U'\'' || c == U'’'; }
bool is_spaced_letter(char32_t c) { return is_alphanumeric(c) && !is_unspaced(c); }

bool is_combining(char32_t c) {
  return unicode_category(c) == UTF8PROC_CATEGORY_MN || unicode_category(c) == UTF8PROC_CATEGORY_MC;
}

std::string key_of(std::u32string term) {
  std::ranges::replace_if(term, is_apostrophe, U'\'');
  std::string bytes = to_utf8(term);
  if (bytes.size() == term.size()) return lower_case(bytes);
  const std::unique_ptr<utf8proc_uint8_t, decltype(&std::free)> folded(
      utf8proc_NFKC_Casefold(reinterpret_cast<const utf8proc_uint8_t*>(bytes.c_str())), std::free);
  return folded ? reinterpret_cast<const char*>(folded.get()) : bytes;
}

bool starts_with_possessive(std::u32string_view text) {
  return text.size() > 1 && is_apostrophe(text[0]) && (text[1] == U's' || text[1] == U'S') &&
         (text.size() == 2 || !is_spaced_letter(text[2]));
}

// The length of the word that `text` starts with, in a script with spaces.
std::size_t word_length(std::u32string_view text) {
  constexpr std::size_t kLongestElision = 2;
  std::size_t end = 1;
  for (; end < text.size(); ++end) {
    if (is_spaced_letter(text[end])) continue;
    if (end + 1 == text.size() || !is_spaced_letter(text[end + 1]) || starts_with_possessive(text.substr(end))) break;
    if (is_apostrophe(text[end])) {
      if (end <= kLongestElision && has_word("l d qu", lower_case(to_utf8(text.substr(0, end))))) return end + 1;
    } else if (std::u32string_view(U".,:").find(text[end]) == std::u32string_view::npos ||
               !is_ascii_digit(text[end - 1]) || !is_ascii_digit(text[end + 1])) {
      break;
    }
  }
  return end;
}

std::size_t term_length(std::u32string_view text) {
  if (is_spaced_letter(text.front())) return word_length(text);
  if (starts_with_possessive(text)) return 2;
  return std::find_if_not(text.begin() + 1, text.end(), is_combining) - text.begin();
}

}  // namespace

std::vector<Term> terms_of(std::string_view text) {
  const std::u32string all = code_points(text);
  std::vector<Term> terms;
  std::size_t at = 0;
  for (std::u32string_view rest = all; !rest.empty();) {
    const char32_t first = rest.front();
    const std::u32string_view term = rest.substr(0, is_space(first) ? 1 : term_length(rest));
    const std::size_t end = at + to_utf8(term).size();
    if (!is_space(first))
      terms.push_back({at, end, key_of(std::u32string(term)), is_alphanumeric(first), is_unspaced(first)});
    at = end;
    rest.remove_prefix(term.size());
  }
  return terms;
}

}  // namespace myna
