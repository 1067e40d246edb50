#include "asr/align/word_times.h"

#include <algorithm>
#include <cmath>
#include <ranges>
#include <utility>

namespace myna {
namespace {

constexpr double kSecondsOfALetter = 0.06;  // In the quick words that a recogniser drops.

// Heard words that far outnumber the script's are mostly hesitations. The script's words keep to the end at which they
// continue a sentence.
Extent without_hesitations(const Wording& script, const Wording& heard, const WordMatch& match) {
  const bool keeps_start = script.break_before(match.script.begin) < script.break_before(match.script.end);
  Extent words = match.heard;
  while (match.shared_letters == 0 && words.size() > match.script.size() &&
         heard.letters_in(words) > 2 * script.letters_in(match.script) + 4) {
    words = keeps_start ? Extent{words.begin, words.end - 1} : Extent{words.begin + 1, words.end};
  }
  return words;
}

// When the heard words reach a letter, as the end of one word and the start of the next. Those differ if an edge of a
// heard word lies within `reach` letters, since the speaker may have paused there.
std::pair<double, double> times_at(const Side& heard, Extent words, double letter, double reach) {
  const int word = std::min(heard.wording.word_at(static_cast<int>(letter)), words.end - 1);
  const double past_start = letter - heard.wording.start_of(word),
               before_end = heard.wording.start_of(word + 1) - letter;
  const int edge = past_start < before_end ? word : word + 1;
  if (std::min(past_start, before_end) < reach && edge > words.begin && edge < words.end)
    return {heard.words[edge - 1].end, heard.words[edge].start};
  const double time = std::lerp(heard.words[word].start, heard.words[word].end, past_start / (past_start + before_end));
  return {time, time};
}

// The script's words share the heard ones' time by their letters, or one for one if they are as many.
void share_time(Side& script, const Side& heard, const WordMatch& match) {
  const Extent written = match.script, said = without_hesitations(script.wording, heard.wording, match);
  const double scale = static_cast<double>(heard.wording.letters_in(said)) / script.wording.letters_in(written);
  script.words[written.begin].start = heard.words[said.begin].start;
  script.words[written.end - 1].end = heard.words[said.end - 1].end;
  for (int word = written.begin + 1; word < written.end; ++word) {
    const double letter = written.size() == said.size() ? heard.wording.start_of(said.begin + word - written.begin)
                                                        : heard.wording.start_of(said.begin) +
                                                              scale * script.wording.letters_in({written.begin, word});
    const int shorter =
        std::min(script.wording.letters_in({word - 1, word}), script.wording.letters_in({word, word + 1}));
    std::tie(script.words[word - 1].end, script.words[word].start) = times_at(heard, said, letter, scale * shorter / 2);
  }

  const int longer = std::max(script.wording.letters_in(written), heard.wording.letters_in(said));
  for (Word& word : std::span(script.words).subspan(written.begin, written.size())) {
    word.probability = static_cast<float>(match.shared_letters) / static_cast<float>(longer);
    word.overlapped = heard.words[said.begin].overlapped;
  }
}

// Script words for which nothing was heard. Those that end a sentence follow the speech before them, those that begin
// one lead up to the speech after them, and any that were not said lie between the two.
struct Unheard {
  Extent trailing, unsaid, leading;
};

Unheard divide(const Wording& script, std::span<const WordMatch> matches) {
  const Extent all{matches.front().script.begin, matches.back().script.end};
  const auto found = std::ranges::find(matches, Mismatch::not_said, &WordMatch::mismatch);
  const int strongest = std::ranges::max(std::views::iota(all.begin, all.end + 1), {},
                                         [&](int word) { return script.break_before(word); });
  const Extent unsaid = found != matches.end() ? found->script : Extent{strongest, strongest};
  return {{all.begin, unsaid.begin}, unsaid, {unsaid.end, all.end}};
}

// Where the pause is too short for them, the words beside it give up part of their time.
void fit_into_pause(Side& script, const Unheard& unheard, HeardSpan pause) {
  constexpr double kMostShareGiven = 0.4;
  const auto length_of = [&](Extent words) { return kSecondsOfALetter * script.wording.certain_letters_in(words); };
  const double length = length_of(unheard.trailing) + length_of(unheard.leading);
  const double lacking = std::max(0.0, length - (pause.end - pause.start));
  const auto given_by = [&](const Word& word, Extent taker) {
    return lacking == 0 ? 0 : std::min(lacking * length_of(taker) / length, kMostShareGiven * (word.end - word.start));
  };
  if (unheard.trailing.begin > 0) {
    Word& before = script.words[unheard.trailing.begin - 1];
    if (before.end == pause.start) pause.start = before.end -= given_by(before, unheard.trailing);
  }
  if (unheard.leading.end < std::ssize(script.words)) {
    Word& after = script.words[unheard.leading.end];
    if (after.start == pause.end) pause.end = after.start += given_by(after, unheard.leading);
  }

  const double scale = lacking == 0 ? 1 : (pause.end - pause.start) / length;
  const auto lay = [&](Extent words, double start, double pace) {
    for (int word = words.begin; word < words.end; ++word) {
      script.words[word].start = start;
      script.words[word].end = start += pace * length_of({word, word + 1});
    }
    return start;
  };
  const double middle = lay(unheard.trailing, pause.start, scale);
  lay(unheard.unsaid, middle, 0);
  lay(unheard.leading, std::max(middle, pause.end - scale * length_of(unheard.leading)), scale);
}

}  // namespace

void time_words(Side& script, const Side& heard, std::span<const WordMatch> matches, HeardSpan span) {
  const auto is_unheard = [](const WordMatch& match) { return match.heard.empty(); };
  for (const WordMatch& match : matches) {
    if (!match.script.empty() && !match.heard.empty()) share_time(script, heard, match);
  }
  for (auto first = matches.begin(); (first = std::find_if(first, matches.end(), is_unheard)) != matches.end();) {
    const auto last = std::find_if_not(first, matches.end(), is_unheard);
    const int next = first->heard.begin;
    const double start = next > 0 ? heard.words[next - 1].end : span.start;
    const double end = next < std::ssize(heard.words) ? heard.words[next].start : span.end;
    fit_into_pause(script, divide(script.wording, {first, last}), {start, std::max(start, end)});
    first = last;
  }
}

}  // namespace myna
