#include "tts/kokoro/languages.h"

#include <algorithm>
#include <array>
#include <string>

#include "core/ascii.h"
#include "core/error.h"
#include "formats/excerpt.h"

namespace myna::kokoro {
namespace {

constexpr auto kLanguages = std::to_array<Language>({
    {'a', "en-US", "English", "af_heart", "en-us", Notation::american},
    {'b', "en-GB", "English", "bf_emma", "en", Notation::british},
    {'e', "es", "Spanish", "ef_dora", "es"},
    {'f', "fr", "French", "ff_siwis", "fr"},
    {'h', "hi", "Hindi", "hf_alpha", "hi"},
    {'i', "it", "Italian", "if_sara", "it"},
    {'j', "ja", "Japanese", "jf_alpha"},
    {'p', "pt-BR", "Portuguese", "pf_dora", "pt-br"},
    {'z', "zh", "Chinese", "zf_xiaobei"},
});
constexpr std::string_view kSpoken = "en-US, en-GB, es, fr, hi, it or pt-BR";

std::string_view without_region(std::string_view code) { return code.substr(0, code.find('-')); }

// The letters before the first underscore are those of the language and the sex.
char language_letter(std::string_view voice) {
  std::string_view prefix = voice.substr(0, voice.find('_'));
  prefix.remove_prefix(prefix.rfind('-') + 1);
  return prefix.size() == 2 && (prefix.back() == 'f' || prefix.back() == 'm') ? prefix.front() : '\0';
}

}  // namespace

const Language& choose_language(std::string_view wanted, std::string_view voice) {
  std::string code = lower_case(wanted);
  std::ranges::replace(code, '_', '-');
  const auto fit = [&](const Language& language) {
    if (code == lower_case(language.code)) return 3;
    const bool is_named = without_region(code) == without_region(language.code) || code == lower_case(language.name);
    if (!code.empty() && !is_named) return 0;
    return language.letter == language_letter(voice) ? 2 : 1;
  };
  const Language& best = *std::ranges::max_element(kLanguages, {}, fit);
  require(fit(best) > 0, "Kokoro speaks {}, not {}", kSpoken, excerpt(wanted));
  require(!best.espeak_voice.empty(), "Myna cannot read {} for Kokoro; any of its voices can speak {} as the language",
          best.name, kSpoken);
  return best;
}

}  // namespace myna::kokoro
