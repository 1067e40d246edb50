#include "asr/align/differences.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <tuple>
#include <utility>

namespace myna {
namespace {

// A difference often has a misheard word or two at its edges, which belong to the sentences around it.
constexpr int kMostFringeLetters = 24;

// How many more letters one side must have for a mismatch, by the weaker of the breaks around them.
constexpr std::array kLeastSurplus{24, 20, 14, 8};

// Two sides that are about as long are a mismatch if this many letters were heard surely, or if they are longer than
// any recogniser mishears without getting a word right.
constexpr int kLeastReplaced = 30, kMostMisheard = 160;

// A place between a side's words at which a fringe could end.
struct FringeEnd {
  int word = 0;
  int letters = 0;  // Of the fringe.
  double worth = 0;
};

// From word `from` towards word `to`.
std::vector<FringeEnd> fringe_ends(const Wording& side, int from, int to) {
  constexpr std::array kBreakWorths{0, 2, 5, 6};
  constexpr int kWorthOfLeavingNothing = 3;
  std::vector<FringeEnd> ends;
  for (int word = from;; word += from < to ? 1 : -1) {
    const int letters = std::abs(side.start_of(word) - side.start_of(from));
    if (letters > kMostFringeLetters) break;
    const int worth = kBreakWorths[static_cast<int>(side.break_before(word))];
    ends.push_back({word, letters, std::max(worth, word == to ? kWorthOfLeavingNothing : 0) - letters / 12.0});
    if (word == to) break;
  }
  return ends;
}

// The words at which both sides' fringes end: at strong breaks, and about as far in.
std::pair<int, int> best_ends(const std::vector<FringeEnd>& script, const std::vector<FringeEnd>& heard) {
  std::pair best(script.front().word, heard.front().word);
  double best_worth = 0;
  for (const FringeEnd& written : script) {
    for (const FringeEnd& said : heard) {
      const double worth = written.worth + said.worth - std::abs(written.letters - said.letters) / 4.0;
      if (worth > best_worth) best = {written.word, said.word}, best_worth = worth;
    }
  }
  return best;
}

bool has_surplus(const Wording& side, Extent words, int other_letters) {
  const Break weaker = std::min(side.break_before(words.begin), side.break_before(words.end));
  const double letters = side.certain_letters_in(words);
  return letters - other_letters >= kLeastSurplus[static_cast<int>(weaker)] && letters >= 2 * other_letters;
}

std::vector<WordMatch> explain_core(const Wording& script, const Wording& heard, const WordMatch& core) {
  const int written = script.letters_in(core.script), said = heard.letters_in(core.heard);
  const double surely_written = script.certain_letters_in(core.script);
  const bool is_replaced = std::min(surely_written, heard.certain_letters_in(core.heard)) >= kLeastReplaced ||
                           std::max<double>(surely_written, said) >= kMostMisheard;
  const bool is_unsaid =
      (is_replaced && surely_written >= kLeastSurplus.back()) || has_surplus(script, core.script, said);
  const bool is_unwritten = (is_replaced && said >= kLeastSurplus.back()) || has_surplus(heard, core.heard, written);
  const bool is_aside = surely_written == 0;  // A note such as "[music]" does not stand for what was heard.
  if (!is_unsaid && !is_unwritten && !is_aside) return {core};
  return {{core.script, {core.heard.begin, core.heard.begin}, 0, is_unsaid ? Mismatch::not_said : Mismatch::none},
          {{core.script.end, core.script.end}, core.heard, 0, is_unwritten ? Mismatch::not_in_text : Mismatch::none}};
}

}  // namespace

std::vector<WordMatch> explain_difference(const Wording& script, const Wording& heard, const WordMatch& difference) {
  WordMatch core = difference;
  std::tie(core.script.begin, core.heard.begin) = best_ends(fringe_ends(script, core.script.begin, core.script.end),
                                                            fringe_ends(heard, core.heard.begin, core.heard.end));
  std::tie(core.script.end, core.heard.end) = best_ends(fringe_ends(script, core.script.end, core.script.begin),
                                                        fringe_ends(heard, core.heard.end, core.heard.begin));
  std::vector<WordMatch> matches = explain_core(script, heard, core);
  matches.insert(matches.begin(),
                 WordMatch{{difference.script.begin, core.script.begin}, {difference.heard.begin, core.heard.begin}});
  matches.push_back({{core.script.end, difference.script.end}, {core.heard.end, difference.heard.end}});
  return matches;
}

}  // namespace myna
