#include "asr/whisper/decoding/text_checks.h"

#include <utf8proc.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <utility>
#include <vector>

#include "text/utf8.h"

namespace myna {
namespace {

std::u32string letters(std::string_view text) {
  std::u32string kept;
  for (const char32_t character : code_points(text)) {
    const auto code = static_cast<utf8proc_int32_t>(character);
    const utf8proc_category_t category = utf8proc_category(code);
    if (category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_NO)
      kept += static_cast<char32_t>(utf8proc_tolower(code));
  }
  return kept;
}

std::u32string_view longest_common_part(std::u32string_view a, std::u32string_view b) {
  std::u32string_view longest;
  std::vector<std::size_t> ending_at(b.size() + 1);
  for (std::size_t i = 0; i < a.size(); ++i) {
    for (std::size_t j = b.size(); j > 0; --j) {
      ending_at[j] = a[i] == b[j - 1] ? ending_at[j - 1] + 1 : 0;
      if (ending_at[j] > longest.size()) longest = a.substr(i + 1 - ending_at[j], ending_at[j]);
    }
  }
  return longest;
}

// Whether some of `text` is spelled like `part`, but for at most half of its letters.
bool contains_roughly(std::u32string_view text, std::u32string_view part) {
  if (part.empty()) return true;
  // The fewest edits that turn each prefix of the part into something that ends at the current letter.
  std::vector<std::size_t> edits(part.size() + 1);
  std::iota(edits.begin(), edits.end(), 0);
  for (const char32_t letter : text) {
    std::size_t diagonal = 0;
    for (std::size_t i = 1; i < edits.size(); ++i) {
      const std::size_t replaced = std::exchange(diagonal, edits[i]) + (part[i - 1] == letter ? 0 : 1);
      edits[i] = std::min({replaced, edits[i] + 1, edits[i - 1] + 1});
    }
    if (2 * edits.back() <= part.size()) return true;
  }
  return false;
}

}  // namespace

float closing_entropy(std::span<const int> tokens) {
  constexpr std::size_t kCount = 32;
  if (tokens.size() < kCount) return std::numeric_limits<float>::infinity();
  const std::span<const int> last = tokens.last(kCount);
  float entropy = 0;
  for (const int token : last)
    entropy -= std::log(static_cast<float>(std::ranges::count(last, token)) / kCount) / kCount;
  return entropy;
}

bool repeats_a_phrase(std::string_view text, int times) {
  constexpr std::size_t kLeastPeriod = 4;  // Shorter runs of letters recur by chance.
  const std::u32string all = letters(text);
  for (std::size_t period = kLeastPeriod; 2 * period <= all.size(); ++period) {
    std::size_t run = 0;
    for (std::size_t i = period; i < all.size(); ++i) {
      run = all[i] == all[i - period] ? run + 1 : 0;
      if (run >= (times - 1) * period) return true;
    }
  }
  return false;
}

bool hint_has_misled(std::string_view hint, std::string_view hinted_text, std::string_view plain_text) {
  constexpr std::size_t kSeveralWords = 12;
  constexpr std::size_t kShortWord = 4;
  const std::u32string given = letters(hint);
  const std::u32string hinted = letters(hinted_text);
  const std::u32string plain = letters(plain_text);

  const std::u32string_view echo = longest_common_part(hinted, given);
  const bool long_echo = echo.size() >= kSeveralWords || 4 * echo.size() > 3 * std::min(hinted.size(), given.size());
  if (long_echo && !contains_roughly(plain, echo)) return true;

  const std::u32string_view opening = std::u32string_view(plain).substr(0, kSeveralWords);
  const bool opens_alike = contains_roughly(std::u32string_view(hinted).substr(0, kSeveralWords + kShortWord), opening);
  return !opens_alike && plain.size() >= hinted.size() + kShortWord;
}

}  // namespace myna
