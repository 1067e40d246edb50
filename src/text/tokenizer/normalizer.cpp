#include "text/tokenizer/normalizer.h"

#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <map>
#include <utility>
#include <vector>

#include "core/ascii.h"
#include "text/utf8.h"

namespace myna {
namespace {

using CodePoint = utf8proc_int32_t;
using CodePoints = std::vector<CodePoint>;

bool is_control(CodePoint letter) {
  if (letter == '\t' || letter == '\n' || letter == '\r') return false;
  const utf8proc_category_t category = utf8proc_category(letter);
  return category == UTF8PROC_CATEGORY_CC || category == UTF8PROC_CATEGORY_CF || category == UTF8PROC_CATEGORY_CO ||
         letter == 0xFFFD;
}

bool is_accent(CodePoint letter) { return utf8proc_category(letter) == UTF8PROC_CATEGORY_MN; }

// The ranges of Hugging Face's tokenizers, which leave out U+2B820 to U+2B91F.
bool is_ideograph(CodePoint letter) {
  constexpr auto kRanges = std::to_array<std::pair<CodePoint, CodePoint>>({
      {0x3400, 0x4DBF},
      {0x4E00, 0x9FFF},
      {0xF900, 0xFAFF},
      {0x20000, 0x2A6DF},
      {0x2A700, 0x2B81F},
      {0x2B920, 0x2CEAF},
      {0x2F800, 0x2FA1F},
  });
  return std::ranges::any_of(kRanges, [&](auto range) { return range.first <= letter && letter <= range.second; });
}

CodePoints with_spaced_ideographs(const CodePoints& text) {
  CodePoints result;
  for (const CodePoint letter : text) {
    if (is_ideograph(letter)) result.push_back(' ');
    result.push_back(letter);
    if (is_ideograph(letter)) result.push_back(' ');
  }
  return result;
}

// utf8proc_decompose would do, but it takes quadratic time to sort a long run of combining marks.
CodePoints decomposed(const CodePoints& text, bool for_compatibility) {
  const auto options = static_cast<utf8proc_option_t>(UTF8PROC_DECOMPOSE | (for_compatibility ? UTF8PROC_COMPAT : 0));
  CodePoints result;
  std::array<CodePoint, 18> parts{};  // Unicode promises that no character has more.
  for (const CodePoint letter : text) {
    const auto count = utf8proc_decompose_char(letter, parts.data(), parts.size(), options, nullptr);
    result.insert(result.end(), parts.begin(), parts.begin() + count);
  }

  const auto combining_class = [](CodePoint letter) { return utf8proc_get_property(letter)->combining_class; };
  for (auto end = result.begin(); end != result.end();) {
    const auto marks = std::find_if(end, result.end(), combining_class);
    end = std::find_if_not(marks, result.end(), combining_class);
    std::multimap<int, CodePoint> by_class;  // Marks of one class keep their order.
    for (auto mark = marks; mark != end; ++mark) by_class.emplace(combining_class(*mark), *mark);
    std::ranges::transform(by_class, marks, [](const auto& entry) { return entry.second; });
  }
  return result;
}

CodePoints in_form(const CodePoints& text, UnicodeForm form) {
  CodePoints result = decomposed(text, form == UnicodeForm::nfkc || form == UnicodeForm::nfkd);
  if (form == UnicodeForm::nfc || form == UnicodeForm::nfkc) {
    constexpr auto kOptions = static_cast<utf8proc_option_t>(UTF8PROC_COMPOSE | UTF8PROC_STABLE);
    result.resize(utf8proc_normalize_utf32(result.data(), std::ssize(result), kOptions));
  }
  return result;
}

CodePoints in_lower_case(const CodePoints& text) {
  constexpr CodePoint kDottedCapitalI = 0x130, kDotAbove = 0x307;  // The one letter that becomes two.
  CodePoints result;
  for (const CodePoint letter : text) {
    result.push_back(utf8proc_tolower(letter));
    if (letter == kDottedCapitalI) result.push_back(kDotAbove);
  }
  return result;
}

// Takes any text through the steps, one after the other.
std::string normalize_in_full(const Normalizer& steps, std::string_view text) {
  const std::u32string original = code_points(text);
  CodePoints letters(original.begin(), original.end());
  if (steps.drops_controls) std::erase_if(letters, is_control);
  if (steps.spaces_ideographs) letters = with_spaced_ideographs(letters);
  if (steps.form != UnicodeForm::any) letters = in_form(letters, steps.form);
  if (steps.strips_accents) {
    letters = in_form(letters, UnicodeForm::nfd);
    std::erase_if(letters, is_accent);
  }
  if (steps.lowers_case) letters = in_lower_case(letters);
  return to_utf8(std::u32string(letters.begin(), letters.end()));
}

// No step drops such a character, or joins it to what comes before it. So a text can be cut there.
bool is_plain(char byte) { return (byte >= ' ' && byte <= '~') || byte == '\n' || byte == '\t' || byte == '\r'; }

}  // namespace

// Most characters of most texts are plain, and at most change their case. Only what lies between them is looked up.
std::string Normalizer::operator()(std::string_view text) const {
  constexpr std::ptrdiff_t kShortestRun = 8;  // Fewer plain characters save less than a cut costs.
  std::string normal;
  normal.reserve(text.size());
  const auto* const end = text.end();
  for (const auto* at = text.begin(); at != end;) {
    const auto* other = std::find_if_not(at, end, is_plain);
    if (other != at && other != end) --other;  // A mark may follow, and join it.
    const std::string_view plain(at, other);
    normal += lowers_case ? std::string_view(lower_case(plain)) : plain;
    if (other == end) break;
    at = std::search_n(other + 1, end, kShortestRun, true, [](char byte, bool) { return is_plain(byte); });
    normal += *this == Normalizer{} ? valid_utf8({other, at}) : normalize_in_full(*this, {other, at});
  }
  return normal;
}

}  // namespace myna
