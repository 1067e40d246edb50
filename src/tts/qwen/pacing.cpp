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

struct Frames {
  double hurried = 0;
  double ordinary = 0;  // What may be spelt out counts as if it is.
};

// Ordinary speech has 15 characters or 4 to 5 syllables a second.
Frames frames_for(char32_t character) {
  switch (utf8proc_category(static_cast<int>(character))) {
    case UTF8PROC_CATEGORY_LL: return {0.6, 0.8};
    case UTF8PROC_CATEGORY_LU: return {0.6, 3};
    case UTF8PROC_CATEGORY_LO:  // Ideographs, kana and Hangul.
      return {1.2, 3};
    case UTF8PROC_CATEGORY_ND: return {1.2, 4};
    case UTF8PROC_CATEGORY_MN:
    case UTF8PROC_CATEGORY_ZS: return {0, 0.8};
    default:  // Symbols, and the pauses of punctuation.
      return {0, 4};
  }
}

}  // namespace

FrameBounds frame_bounds(std::string_view text) {
  constexpr double kSlowest = 2.5;  // Times the ordinary length.
  constexpr int kSlack = 25;        // For breaths and the silence at both ends.
  const std::u32string characters = code_points(text);
  if (std::ranges::none_of(characters, is_in_word)) return {};
  Frames total;
  for (const char32_t character : characters) {
    const Frames frames = frames_for(character);
    total.hurried += frames.hurried;
    total.ordinary += frames.ordinary;
  }
  return {.least = 2 + static_cast<int>(total.hurried / 2),
          .hurried = 2 + static_cast<int>(total.hurried),
          .most = kSlack + static_cast<int>(kSlowest * total.ordinary)};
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
