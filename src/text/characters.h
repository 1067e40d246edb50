#pragma once

// Classes of Unicode characters.
namespace myna::characters {

bool is_letter(char32_t character);  // Or a mark that goes on one.
bool is_lower_case(char32_t character);
bool is_number(char32_t character);
bool is_space(char32_t character);
bool is_chinese_or_japanese(char32_t character);  // With their punctuation and wide forms.

// No spaces part the words of Chinese, Japanese, Thai, Lao, Tibetan, Burmese and Khmer.
bool is_unspaced(char32_t character);

// Emoji and their modifiers, arrows, box drawing and the like, but not signs that are read out, such as ° and €.
bool is_picture(char32_t character);

// Controls other than white space, byte order marks, soft hyphens and the like.
bool is_invisible(char32_t character);

inline bool is_ascii_digit(char32_t character) { return character >= '0' && character <= '9'; }
inline bool is_alphanumeric(char32_t character) { return is_letter(character) || is_number(character); }

}  // namespace myna::characters
