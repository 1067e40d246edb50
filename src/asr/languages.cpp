#include "asr/languages.h"

#include <algorithm>
#include <array>
#include <string>

#include "core/ascii.h"

namespace myna {
namespace {

struct Language {
  std::string_view code, name;
};

// clang-format off
constexpr auto kLanguages = std::to_array<Language>({
    {"af", "afrikaans"}, {"am", "amharic"}, {"ar", "arabic"}, {"as", "assamese"}, {"az", "azerbaijani"},
    {"ba", "bashkir"}, {"be", "belarusian"}, {"bg", "bulgarian"}, {"bn", "bengali"}, {"bo", "tibetan"},
    {"br", "breton"}, {"bs", "bosnian"}, {"ca", "catalan"}, {"cs", "czech"}, {"cy", "welsh"}, {"da", "danish"},
    {"de", "german"}, {"el", "greek"}, {"en", "english"}, {"es", "spanish"}, {"et", "estonian"}, {"eu", "basque"},
    {"fa", "persian"}, {"fi", "finnish"}, {"fo", "faroese"}, {"fr", "french"}, {"gl", "galician"}, {"gu", "gujarati"},
    {"ha", "hausa"}, {"haw", "hawaiian"}, {"he", "hebrew"}, {"hi", "hindi"}, {"hr", "croatian"},
    {"ht", "haitian creole"}, {"hu", "hungarian"}, {"hy", "armenian"}, {"id", "indonesian"}, {"is", "icelandic"},
    {"it", "italian"}, {"ja", "japanese"}, {"jv", "javanese"}, {"ka", "georgian"}, {"kk", "kazakh"}, {"km", "khmer"},
    {"kn", "kannada"}, {"ko", "korean"}, {"la", "latin"}, {"lb", "luxembourgish"}, {"ln", "lingala"}, {"lo", "lao"},
    {"lt", "lithuanian"}, {"lv", "latvian"}, {"mg", "malagasy"}, {"mi", "maori"}, {"mk", "macedonian"},
    {"ml", "malayalam"}, {"mn", "mongolian"}, {"mr", "marathi"}, {"ms", "malay"}, {"mt", "maltese"}, {"my", "myanmar"},
    {"ne", "nepali"}, {"nl", "dutch"}, {"nn", "nynorsk"}, {"no", "norwegian"}, {"oc", "occitan"}, {"pa", "punjabi"},
    {"pl", "polish"}, {"ps", "pashto"}, {"pt", "portuguese"}, {"ro", "romanian"}, {"ru", "russian"}, {"sa", "sanskrit"},
    {"sd", "sindhi"}, {"si", "sinhala"}, {"sk", "slovak"}, {"sl", "slovenian"}, {"sn", "shona"}, {"so", "somali"},
    {"sq", "albanian"}, {"sr", "serbian"}, {"su", "sundanese"}, {"sv", "swedish"}, {"sw", "swahili"}, {"ta", "tamil"},
    {"te", "telugu"}, {"tg", "tajik"}, {"th", "thai"}, {"tk", "turkmen"}, {"tl", "tagalog"}, {"tr", "turkish"},
    {"tt", "tatar"}, {"uk", "ukrainian"}, {"ur", "urdu"}, {"uz", "uzbek"}, {"vi", "vietnamese"}, {"yi", "yiddish"},
    {"yo", "yoruba"}, {"yue", "cantonese"}, {"zh", "chinese"},
});

constexpr auto kOtherNames = std::to_array<Language>({
    {"my", "burmese"}, {"ca", "valencian"}, {"nl", "flemish"}, {"ht", "haitian"}, {"lb", "letzeburgesch"},
    {"ps", "pushto"}, {"pa", "panjabi"}, {"ro", "moldavian"}, {"ro", "moldovan"}, {"si", "sinhalese"},
    {"es", "castilian"}, {"zh", "mandarin"}, {"jv", "jw"}, {"no", "nb"}, {"tl", "fil"},
});
// clang-format on

}  // namespace

std::optional<std::string_view> language_code_of(std::string_view code_or_name) {
  const std::string wanted = lower_case(code_or_name.substr(0, code_or_name.find_first_of("-_")));
  const auto matches = [&](const Language& language) { return language.code == wanted || language.name == wanted; };
  if (const auto* found = std::ranges::find_if(kLanguages, matches); found != kLanguages.end()) return found->code;
  if (const auto* found = std::ranges::find_if(kOtherNames, matches); found != kOtherNames.end()) return found->code;
  return std::nullopt;
}

std::string_view language_name(std::string_view code) {
  const auto* found = std::ranges::find(kLanguages, language_code_of(code).value_or(""), &Language::code);
  return found != kLanguages.end() ? found->name : code;
}

}  // namespace myna
