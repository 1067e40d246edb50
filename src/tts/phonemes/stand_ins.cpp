#include "tts/phonemes/stand_ins.h"

#include <algorithm>

#include "core/error.h"
#include "text/utf8.h"
#include "tts/reading/inline_phonemes.h"
#include "tts/reading/rules.h"

namespace myna::espeak {
namespace {

// Its consonants are voiceless stops, which no language changes for the sake of the words beside them.
constexpr std::string_view kStandIn = "pukpatkip";

// Matches `ipa` however it is stressed.
reading::Pattern sounds_like(std::string_view ipa) {
  std::string pattern;
  for (const char32_t sound : code_points(trim(ipa))) {
    if (sound != U'ˈ' && sound != U'ˌ') pattern += R"([ˈˌ]?\Q)" + to_utf8(sound) + R"(\E)";
  }
  return reading::Pattern(pattern);
}

// Ties the diphthongs and affricates, as espeak-ng would.
std::string tied(std::string ipa, char tie) {
  if (tie == '\0') return ipa;
  for (const std::string_view pair : {"eɪ", "aɪ", "aʊ", "oʊ", "əʊ", "ɔɪ", "tʃ", "dʒ"}) {
    const std::size_t first_size = pair.size() - 2;  // Each second letter has two bytes.
    for (std::size_t at = ipa.find(pair); at != std::string::npos; at = ipa.find(pair, at))
      ipa.insert(at + first_size, 1, tie);
  }
  return ipa;
}

}  // namespace

std::vector<Clause> read_with_stand_ins(std::string_view text, char tie, const ClauseReader& read) {
  const std::u32string letters = code_points(text);
  std::string plain;
  std::vector<std::string> words;
  for (auto at = letters.begin(); at != letters.end();) {
    const auto start = std::find_if(at, letters.end(), is_inline_phoneme);
    plain += to_utf8(std::u32string_view(at, start));
    at = std::find_if_not(start, letters.end(), is_inline_phoneme);
    if (start == at) break;
    plain += fmt::format(
        " {}{}", kStandIn,
        at != letters.end() && std::u32string_view(U".,;:!?").find(*at) == std::u32string_view::npos ? " " : "");
    words.push_back(tied(ipa_of(std::u32string_view(start, at)), tie));
  }
  std::vector<Clause> clauses = read(plain);
  if (words.empty()) return clauses;

  const reading::Pattern stand_in = sounds_like(read(std::string(kStandIn)).front().ipa);
  auto word = words.begin();
  for (Clause& clause : clauses) {
    for (std::size_t from = 0; word != words.end(); ++word) {
      const std::optional<reading::Match> found = stand_in.find(clause.ipa, from);
      if (!found) break;
      clause.ipa.replace(found->bounds[0], found->bounds[1] - found->bounds[0], *word);
      from = found->bounds[0] + word->size();
    }
  }
  require(word == words.end(), "cannot place phonemes among the words of this language");
  return clauses;
}

}  // namespace myna::espeak
