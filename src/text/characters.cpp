#include "text/characters.h"

#include "text/unicode_category.h"

namespace myna::characters {
namespace {

template <class Value>
bool within(Value value, Value first, Value last) {
  return value >= first && value <= last;
}

}  // namespace

bool is_letter(char32_t character) {
  return within(unicode_category(character), UTF8PROC_CATEGORY_LU, UTF8PROC_CATEGORY_MC) && !is_invisible(character);
}

bool is_lower_case(char32_t character) { return unicode_category(character) == UTF8PROC_CATEGORY_LL; }
bool is_number(char32_t character) {
  return within(unicode_category(character), UTF8PROC_CATEGORY_ND, UTF8PROC_CATEGORY_NO);
}

bool is_space(char32_t character) {
  return within(character, U'\t', U'\r') ||
         within(unicode_category(character), UTF8PROC_CATEGORY_ZS, UTF8PROC_CATEGORY_ZP);
}

bool is_chinese_or_japanese(char32_t character) {
  return within(character, U'\u3001', U'\u312F') || within(character, U'\u3400', U'\u9FFF') ||
         within(character, U'\uF900', U'\uFAFF') || within(character, U'\uFF01', U'\uFF9F') ||
         within(character, U'\U00020000', U'\U0003FFFF');
}

bool is_unspaced(char32_t character) {
  return is_chinese_or_japanese(character) || within(character, U'\u0E00', U'\u109F') ||
         within(character, U'\u1780', U'\u17FF');
}

bool is_picture(char32_t character) {
  constexpr char32_t kFirstArrow = 0x2190;
  if (within(character, U'\u3300', U'\u33FF')) return false;  // Units, such as ㎡.
  const utf8proc_category_t kind = unicode_category(character);
  return within(character, U'\U0001F000', U'\U0001FAFF') || kind == UTF8PROC_CATEGORY_ME ||
         kind == UTF8PROC_CATEGORY_CO || (kind == UTF8PROC_CATEGORY_SO && character >= kFirstArrow);
}

bool is_invisible(char32_t character) {
  constexpr char32_t kNonJoiner = 0x200C;  // Persian spells with it.
  const bool is_variation_selector = within(character, U'\uFE00', U'\uFE0F');
  return is_variation_selector || (within(unicode_category(character), UTF8PROC_CATEGORY_CC, UTF8PROC_CATEGORY_CF) &&
                                   !is_space(character) && character != kNonJoiner);
}

}  // namespace myna::characters
