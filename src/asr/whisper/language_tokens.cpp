#include "asr/whisper/language_tokens.h"

#include <algorithm>
#include <array>

#include "core/error.h"

namespace myna {

std::span<const std::string_view> whisper_languages() {
  // Whisper's own spelling of Javanese is "jw".
  static constexpr auto kCodes = std::to_array<std::string_view>(
      {"en", "zh", "de", "es", "ru", "ko", "fr", "ja", "pt",  "tr", "pl", "ca", "nl", "ar", "sv", "it", "id",
       "hi", "fi", "vi", "he", "uk", "el", "ms", "cs", "ro",  "da", "hu", "ta", "no", "th", "ur", "hr", "bg",
       "lt", "la", "mi", "ml", "cy", "sk", "te", "fa", "lv",  "bn", "sr", "az", "sl", "kn", "et", "mk", "br",
       "eu", "is", "hy", "ne", "mn", "bs", "kk", "sq", "sw",  "gl", "mr", "pa", "si", "km", "sn", "yo", "so",
       "af", "oc", "ka", "be", "tg", "sd", "gu", "am", "yi",  "lo", "uz", "fo", "ht", "ps", "tk", "nn", "mt",
       "sa", "lb", "my", "bo", "tl", "mg", "as", "tt", "haw", "ln", "ha", "ba", "jv", "su", "yue"});
  return kCodes;
}

int whisper_language_index(std::string_view code) {
  const std::span<const std::string_view> codes = whisper_languages();
  const auto found = std::ranges::find(codes, code);
  require(found != codes.end(), "Whisper does not know the language '{}'", code);
  return static_cast<int>(found - codes.begin());
}

}  // namespace myna
