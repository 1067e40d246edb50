#include "asr/align/matches.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <span>

#include "asr/align/differences.h"
#include "asr/align/letter_pairs.h"

namespace myna {
namespace {

WordMatch between(const WordMatch& before, const WordMatch& after) {
  return {{before.script.end, after.script.begin}, {before.heard.end, after.heard.begin}};
}

WordMatch joined(const WordMatch& first, const WordMatch& last) {
  return {{first.script.begin, last.script.end},
          {first.heard.begin, last.heard.end},
          first.shared_letters + last.shared_letters};
}

class Matcher {
 public:
  Matcher(const Wording& script, const Wording& heard) : script_(script), heard_(heard) {}

  std::vector<WordMatch> match() const {
    std::vector<WordMatch> alike = find_alike();
    for (const int widest_gap : {12, 64, 256}) alike = without_chance_likenesses(alike, widest_gap);
    alike.push_back(end());
    std::vector<WordMatch> matches{WordMatch{}};
    for (WordMatch next : alike) {
      const WordMatch difference = between(matches.back(), next);
      const int gain_before = gain_of_joining(difference, matches.back());
      const int gain_after = gain_of_joining(difference, next);
      if (gain_before > std::max(0, gain_after)) {
        matches.back() = joined(matches.back(), difference);
      } else if (gain_after > 0) {
        next = joined(difference, next);
      } else if (longer_side(difference) > 0) {
        std::ranges::copy(explain_difference(script_, heard_, difference), std::back_inserter(matches));
      }
      matches.push_back(next);
    }
    std::erase_if(matches, [&](const WordMatch& match) { return longer_side(match) == 0; });
    return matches;
  }

 private:
  WordMatch end() const { return {{script_.words(), script_.words()}, {heard_.words(), heard_.words()}}; }

  int longer_side(const WordMatch& match) const {
    return std::max(script_.letters_in(match.script), heard_.letters_in(match.heard));
  }

  // Each pair of words that share at least half of the shorter one's letters.
  std::vector<WordMatch> find_links() const {
    std::vector<WordMatch> links;
    for (const LetterPair pair : pair_letters(script_, heard_)) {
      const int written = script_.word_at(pair.script), said = heard_.word_at(pair.heard);
      if (links.empty() || links.back().script.begin != written || links.back().heard.begin != said)
        links.push_back({{written, written + 1}, {said, said + 1}});
      ++links.back().shared_letters;
    }
    std::erase_if(links, [&](const WordMatch& link) {
      return 2 * link.shared_letters < std::min(script_.letters_in(link.script), heard_.letters_in(link.heard));
    });
    return links;
  }

  // Links that have a word in common are one match, as "ice-cream" is with "ice cream".
  std::vector<WordMatch> find_alike() const {
    std::vector<WordMatch> alike;
    for (const WordMatch& link : find_links()) {
      if (!alike.empty() &&
          (link.script.begin < alike.back().script.end || link.heard.begin < alike.back().heard.end)) {
        alike.back() = joined(alike.back(), link);
      } else {
        alike.push_back(link);
      }
    }
    std::erase_if(alike, [&](const WordMatch& match) { return 2 * match.shared_letters < longer_side(match); });
    return alike;
  }

  // Any two long passages have "of the" somewhere. The wider a gap is on each side, the more places chance had to try,
  // and the more letters a match beyond it must share.
  double letters_needed(const WordMatch& gap) const {
    const int shorter = std::min(script_.letters_in(gap.script), heard_.letters_in(gap.heard));
    return 3 * std::log2(std::max(1.0, longer_side(gap) / 8.0)) + 5 * std::log2(std::max(1.0, shorter / 24.0));
  }

  // A run of matches stands if it is long enough for the gaps within it, which are at most `widest_gap` letters, and
  // for the gap on one side of it. Wider runs show up chance matches that lie near each other.
  std::vector<WordMatch> without_chance_likenesses(std::span<const WordMatch> alike, int widest_gap) const {
    struct Run {
      std::size_t first;  // In `kept`.
      double spare_letters;
    };
    std::vector<WordMatch> kept;
    std::vector<Run> runs;
    const auto drop_runs_before = [&](const WordMatch& next) {
      for (; !runs.empty(); runs.pop_back()) {
        const auto [first, spare_letters] = runs.back();
        const double needed = std::min(letters_needed(between(first > 0 ? kept[first - 1] : WordMatch{}, kept[first])),
                                       letters_needed(between(kept.back(), next)));
        if (needed == 0 || spare_letters >= needed) break;
        kept.resize(first);
      }
    };
    for (const WordMatch& match : alike) {
      if (kept.empty() || longer_side(between(kept.back(), match)) > widest_gap) {
        drop_runs_before(match);
        runs.push_back({kept.size(), 0});
      } else {
        runs.back().spare_letters -= letters_needed(between(kept.back(), match));
      }
      runs.back().spare_letters += match.shared_letters;
      kept.push_back(match);
    }
    drop_runs_before(end());
    return kept;
  }

  // Words that only one side has may be the rest of a neighbour, as "old" is when "ill-disposed" is heard as "old
  // disposed". This is how many letters nearer in length they would bring its two sides.
  int gain_of_joining(const WordMatch& difference, const WordMatch& neighbour) const {
    if (!difference.script.empty() && !difference.heard.empty()) return 0;
    const auto excess = [&](const WordMatch& match) {
      return script_.letters_in(match.script) - heard_.letters_in(match.heard);
    };
    constexpr int kMisspelling = 1;  // A word that is this much longer or shorter is whole as it is.
    return std::abs(excess(neighbour)) - std::abs(excess(neighbour) + excess(difference)) - kMisspelling;
  }

  const Wording& script_;
  const Wording& heard_;
};

}  // namespace

std::vector<WordMatch> match_words(const Wording& script, const Wording& heard) {
  return Matcher(script, heard).match();
}

}  // namespace myna
