#include "tts/qwen/pacing.h"

#include <utf8proc.h>

#include <algorithm>
#include <cmath>

#include "text/utf8.h"

namespace myna {
namespace {

// The first letter of its Unicode category: L for a letter, N for a number, P for punctuation, and so on.
char major_category(char32_t character) { return *utf8proc_category_string(static_cast<int>(character)); }

bool is_in_word(char32_t character) {
  return std::string_view("LNM").find(major_category(character)) != std::string_view::npos;
}

// At an ordinary pace of 15 letters or 4 to 5 syllables a second. What may be spelt out counts as if it is.
double frames_for(char32_t character) {
  switch (utf8proc_category(static_cast<int>(character))) {
    case UTF8PROC_CATEGORY_LL:
    case UTF8PROC_CATEGORY_MN:
    case UTF8PROC_CATEGORY_ZS: return 0.8;
    case UTF8PROC_CATEGORY_LU:
    case UTF8PROC_CATEGORY_LO:  // Ideographs, kana and Hangul.
      return 3;
    default:  // Digits, symbols, and the pauses of punctuation.
      return 4;
  }
}

}  // namespace

FrameBounds frame_bounds(std::string_view text) {
  constexpr double kSlowest = 2.5;        // Times the ordinary length.
  constexpr int kSlack = 25;              // For breaths and the silence at both ends.
  constexpr int kMostLettersInFrame = 4;  // 50 a second.
  int letters = 0;
  double ordinary = 0;
  for (const char32_t character : code_points(text)) {
    letters += is_in_word(character) ? 1 : 0;
    ordinary += frames_for(character);
  }
  if (letters == 0) return {};
  return {2 + letters / kMostLettersInFrame, kSlack + static_cast<int>(kSlowest * ordinary)};
}

std::string punctuated(std::string_view text) {
  std::string result(trim(text));
  if (result.empty()) return result;
  const char32_t last = code_points(result).back();
  if (!is_in_word(last)) return result;
  const bool is_chinese_or_japanese = last >= U'\u3005' && last <= U'\u9FFF';
  return result + (is_chinese_or_japanese ? "。" : ".");
}

void SilenceWatch::pass(std::span<const float> frame, std::vector<float>& samples) {
  constexpr float kFaintest = 0.002F;  // -54 dB
  const bool is_voiced = std::ranges::any_of(frame, [](float sample) { return std::abs(sample) > kFaintest; });
  voiced_ += is_voiced ? 1 : 0;
  silence_ = is_voiced ? 0 : silence_ + 1;
  if (silence_ <= kLongestPause) samples.insert(samples.end(), frame.begin(), frame.end());
}

}  // namespace myna
