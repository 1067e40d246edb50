#include "tts/qwen/pacing.h"

#include <algorithm>
#include <cmath>

#include "text/characters.h"
#include "text/unicode_category.h"
#include "text/utf8.h"

namespace myna {
namespace {

using characters::is_alphanumeric;

struct Frames {
  double hurried = 0;
  double ordinary = 0;  // What may be spelt out counts as if it is.
};

// Ordinary speech has 15 characters or 4 to 5 syllables a second.
Frames frames_for(char32_t character) {
  switch (unicode_category(character)) {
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
  const std::u32string decoded = code_points(text);
  if (std::ranges::none_of(decoded, is_alphanumeric)) return {};
  Frames total;
  for (const char32_t character : decoded) {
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
  if (!is_alphanumeric(last)) return result;
  return result + (characters::is_chinese_or_japanese(last) ? "。" : ".");
}

void SilenceWatch::pass(std::span<const float> frame, std::vector<float>& samples) {
  constexpr float kFaintest = 0.002F;  // -54 dB
  const bool is_voiced = std::ranges::any_of(frame, [](float sample) { return std::abs(sample) > kFaintest; });
  voiced_ += is_voiced ? 1 : 0;
  silence_ = is_voiced ? 0 : silence_ + 1;
  if (silence_ <= kLongestPause) samples.insert(samples.end(), frame.begin(), frame.end());
}

}  // namespace myna
