#include "tts/kokoro/phonemes.h"

#include <algorithm>
#include <array>
#include <iterator>
#include <ranges>
#include <span>

#include "text/characters.h"
#include "text/utf8.h"
#include "tts/phonemes/espeak.h"

namespace myna::kokoro {
namespace {

constexpr std::size_t kNowhere = std::u32string_view::npos;
constexpr char kTie = '^';

// A symbol's id is its place here. An underscore marks an id that stands for none.
constexpr std::u32string_view kSymbolsById =
    U"_;:,.!?__—…\"()“” \u0303ʣʥʦʨᵝꭧAI_____O_Q_ST__W_Yᵊabcdef_hijklmnopq"
    U"rstuvwxyzɑɐɒæ__βɔɕç_ɖðʤə_ɚɛɜ__ɟ_ɡ______ɥ_ɨɪʝ______ɯɰŋɳɲɴø_ɸθ"
    U"œ__ɹ_ɾɻ_ʁɽʂʃʈʧ_ʊʋ_ʌɣɤ_χʎ___ʒʔ_______ˈˌː___ʰ_ʲ____↓_→↗↘___ᵻ";

// From espeak-ng's IPA to Kokoro's. At each place, the first that fits is taken.
struct Respelling {
  std::u32string_view from, to;
};

constexpr auto kAmerican = std::to_array<Respelling>(
    {{U"ɜːɹ", U"ɜɹ"}, {U"ɜː", U"ɜɹ"}, {U"ɪ^ə", U"iə"}, {U"ɪɚ", U"iəɹ"}, {U"ɹɹ", U"ɹ"}, {U"ː", U""}});
constexpr auto kBritish = std::to_array<Respelling>({{U"e^ə", U"ɛː"}, {U"i^ə", U"ɪə"}});
constexpr auto kEnglish = std::to_array<Respelling>(
    {{U"ʔˌn\u0329", U"tn"}, {U"ʔn\u0329", U"tn"}, {U"ʔ", U"t"},   {U"n\u0329", U"ᵊn"}, {U"l\u0329", U"ᵊl"},
     {U"m\u0329", U"ᵊm"},   {U"ə^l", U"ᵊl"},      {U"ɚɹ", U"əɹ"}, {U"ɚ", U"əɹ"},       {U"ɾ", U"T"},
     {U"ʲo", U"jɔ"},        {U"ʲə", U"jə"},       {U"ʲ", U""},    {U"e", U"A"},        {U"o", U"ɔ"},
     {U"r", U"ɹ"},          {U"x", U"k"},         {U"ç", U"k"},   {U"ɐ", U"ə"},        {U"ɬ", U"l"},
     {U"\u0303", U""}});
constexpr auto kOther = std::to_array<Respelling>({{U"d^z", U"ʣ"}, {U"t^s", U"ʦ"}, {U"s^s", U"S"}});
constexpr auto kTied = std::to_array<Respelling>({{U"a^ɪ", U"I"},
                                                  {U"a^ʊ", U"W"},
                                                  {U"e^ɪ", U"A"},
                                                  {U"o^ʊ", U"O"},
                                                  {U"ə^ʊ", U"Q"},
                                                  {U"ɔ^ɪ", U"Y"},
                                                  {U"d^ʒ", U"ʤ"},
                                                  {U"t^ʃ", U"ʧ"},
                                                  {U"^", U""},
                                                  {U"-", U""},
                                                  {U"g", U"ɡ"}});

std::vector<Respelling> respellings_of(Notation notation) {
  std::vector<Respelling> all(kTied.begin(), kTied.end());
  const auto add = [&](std::span<const Respelling> more) { all.insert(all.end(), more.begin(), more.end()); };
  if (notation == Notation::american) add(kAmerican);
  if (notation == Notation::british) add(kBritish);
  notation == Notation::other ? add(kOther) : add(kEnglish);
  return all;
}

std::u32string respelled(std::u32string_view text, std::span<const Respelling> respellings) {
  std::u32string result;
  while (!text.empty()) {
    const auto found = std::ranges::find_if(respellings, [&](const auto& one) { return text.starts_with(one.from); });
    const Respelling step = found != respellings.end() ? *found : Respelling{text.substr(0, 1), text.substr(0, 1)};
    result += step.to;
    text.remove_prefix(step.from.size());
  }
  return result;
}

// The marks that Kokoro knows, out of those before or after a clause's words. `quote` is the one that fits there.
std::u32string marks_in(std::u32string_view text, char32_t quote) {
  static constexpr auto kAlike =
      std::to_array<Respelling>({{U"...", U"…"}, {U"–", U"—"}, {U"।", U"."}, {U"॥", U"."}, {U"«", U"“"}, {U"»", U"”"}});
  std::u32string marks = respelled(text, kAlike);
  std::ranges::replace(marks, U'"', quote);
  std::erase_if(marks, [](char32_t mark) { return std::u32string_view(U";:,.!?—…()“”").find(mark) == kNowhere; });
  return marks;
}

// espeak-ng ends no clause at a bracket, so an aside is read on its own, with any marks that follow it.
std::vector<espeak::Clause> clauses_of(const Language& language, std::string_view text) {
  std::vector<espeak::Clause> clauses;
  do {
    const std::string_view part = text.substr(0, std::min(text.find(" ("), text.find(' ', text.find(')'))));
    std::ranges::move(espeak::pronounce(std::string(language.espeak_voice), part, kTie), std::back_inserter(clauses));
    text.remove_prefix(std::min(part.size() + 1, text.size()));
  } while (!text.empty());
  return clauses;
}

}  // namespace

std::u32string phonemes_of(const Language& language, std::string_view text) {
  const std::vector<Respelling> respellings = respellings_of(language.notation);
  std::u32string phonemes;
  for (const auto& [words, ipa] : clauses_of(language, text)) {
    const auto end = std::ranges::find_if(words | std::views::reverse, characters::is_alphanumeric).base();
    const auto begin = std::find_if(words.begin(), end, characters::is_alphanumeric);
    // A clause starts with any quotation mark that closes the one before.
    auto space = std::find(words.begin(), begin, U' ');
    if (space == begin || phonemes.empty()) space = words.begin();
    phonemes += marks_in({words.begin(), space}, U'”');
    if (!phonemes.empty() && !ipa.empty()) phonemes += U' ';
    phonemes += marks_in({space, begin}, U'“');
    phonemes += respelled(code_points(trim(ipa)), respellings);
    phonemes += marks_in({end, words.end()}, U'”');
  }
  return phonemes;
}

std::vector<int> phoneme_ids(std::u32string_view phonemes, const std::function<void(char32_t)>& on_missing) {
  std::vector<int> ids{0};
  for (const char32_t phoneme : phonemes) {
    const std::size_t id = phoneme == U'_' ? kNowhere : kSymbolsById.find(phoneme);
    id == kNowhere ? on_missing(phoneme) : ids.push_back(static_cast<int>(id));
  }
  ids.push_back(0);
  return ids;
}

}  // namespace myna::kokoro
