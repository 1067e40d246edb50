#include "tts/reading/language.h"

#include <algorithm>
#include <array>
#include <utility>

#include "core/ascii.h"
#include "tts/reading/rules.h"

namespace myna::reading {

Language Language::named(std::string_view name) {
  // The names that Qwen3-TTS takes, and espeak-ng's codes for Chinese.
  static const Glossary kCodes(
      "chinese=zh|cmn=zh|yue=zh|english=en|french=fr|german=de|italian=it|japanese=ja|korean=ko|portuguese=pt|"
      "russian=ru|spanish=es");
  static const Pattern kTag(R"(^([a-z]+)(?:[-_]([a-z]{2}|\d{3})(?![a-z]))?)");
  const std::string lower = lower_case(name);
  const std::optional<Match> tag = kTag.find(lower);
  if (!tag) return {};
  const std::string code = kCodes.find((*tag)[1]).value_or((*tag)[1]);
  return code.size() <= 3 ? Language{code, (*tag)[2]} : Language{};
}

Language Language::guess(std::string_view text, const Language& before) {
  // Each list has common words that the others lack. The last stands for the languages that are mistaken for them.
  static const std::array<std::pair<std::string, Pattern>, 5> kSmallWords = {{
      {"en", Pattern(R"((?i)\b(?:the|and|of|to|is|are|it|you|that|for|with|at|we|this|have|from|my|your|costs?)\b)")},
      {"de", Pattern(R"((?i)\b(?:der|die|das|und|ist|nicht|ein|eine|mit|für|ich|wir|sie|sind|auf|von|uhr|kostet)\b)")},
      {"fr", Pattern(R"((?i)\b(?:les|et|est|une|pas|pour|dans|nous|vous|je|au|avec|sont|du|ce|cette|coûte)\b)")},
      {"es", Pattern(R"((?i)\b(?:el|los|las|y|pero|muy|hay|usted|hoy|tiene|tengo|fue|años|cuesta)\b)")},
      {"", Pattern(R"((?i)\b(?:che|di|è|gli|sono|della|não|uma|os|em|é|são|het|een|och|att)\b|[^\P{L}\p{Latin}]{2})")},
  }};
  std::string likeliest = before.code;
  int most = 0;
  for (const auto& [code, words] : kSmallWords) {
    const int count = words.count(text);
    if (count > most || (count == most && code == before.code)) likeliest = code;
    most = std::max(most, count);
  }
  return {likeliest, ""};
}

}  // namespace myna::reading
