#include "asr/edits/rewording.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "asr/edits/terms.h"
#include "asr/output/fields.h"
#include "text/utf8.h"

namespace myna {
namespace {

// Succeeds if the words are exactly the segments' texts, apart from white space.
bool spell_out(std::span<Segment> segments, const std::vector<Word>& timed) {
  auto next = timed.begin();
  for (Segment& segment : segments) {
    const std::string line = one_line(segment.text);
    const std::string_view whole = trim(line);
    const std::size_t end = whole.data() - line.data() + whole.size();
    std::size_t at = 0;
    for (segment.words.clear(); next != timed.end(); ++next) {
      const std::string word = trimmed_line(next->text);
      if (at == end && !word.empty()) break;
      const std::size_t found = line.find(word, at);
      if (found == std::string::npos || !trim(std::string_view(line).substr(at, found - at)).empty()) return false;
      segment.words.push_back(*next);
      segment.words.back().text = line.substr(at, found + word.size() - at);
      at = found + word.size();
    }
    if (at != end || segment.words.empty()) return false;
    segment.words.back().text += line.substr(at);
  }
  return next == timed.end();
}

// A word's term, with its share of the word's time.
struct TimedTerm {
  Term term;
  Word timing;                 // It has no text.
  const Word* word = nullptr;  // The timed word that it comes from, if any.
  Segment* segment = nullptr;
};

using Terms = std::span<TimedTerm>;

std::vector<TimedTerm> word_terms_of(std::string_view text) {
  std::vector<TimedTerm> terms;
  for (Term& term : terms_of(text)) {
    if (term.is_word) terms.push_back({.term = std::move(term)});
  }
  return terms;
}

// Shares the time of `whole` among `terms`, by their lengths.
void spread(const Word& whole, Terms terms) {
  const auto length_of = [](const TimedTerm& term) { return static_cast<double>(term.term.end - term.term.begin); };
  double total = 0, done = 0;
  for (const TimedTerm& term : terms) total += length_of(term);
  for (TimedTerm& term : terms) {
    term.timing = {.probability = whole.probability, .overlapped = whole.overlapped};
    term.timing.start = std::lerp(whole.start, whole.end, done / total);
    done += length_of(term);
    term.timing.end = std::lerp(whole.start, whole.end, done / total);
  }
}

// Times the run of `changed` terms, which stands between two unchanged ones where `replaced` stood. Someone wrote
// these, so they are not doubtful.
void time_change(Terms changed, Terms replaced, const TimedTerm* before, const TimedTerm* after) {
  constexpr double kSecondsPerTerm = 0.3;
  if (changed.empty()) return;
  if (changed.size() == replaced.size()) {
    for (std::size_t i = 0; i < changed.size(); ++i) {
      changed[i].timing = replaced[i].timing;
      changed[i].timing.probability = 1;
      changed[i].word = replaced[i].word;
    }
    return;
  }
  Word whole{.probability = 1};
  if (!replaced.empty()) {
    whole.start = replaced.front().timing.start;
    whole.end = std::max(whole.start, replaced.back().timing.end);
    whole.overlapped = replaced.front().timing.overlapped;
  } else {
    // An insertion takes what it needs of the silence.
    const double limit = after != nullptr ? after->timing.start : changed.back().segment->end;
    whole.start = std::min(limit, changed.front().segment->start);
    if (before != nullptr) whole.start = std::max(whole.start, before->timing.end);
    whole.end =
        std::max(whole.start, std::min(limit, whole.start + kSecondsPerTerm * static_cast<double>(changed.size())));
  }
  spread(whole, changed);
}

// The nearest pair of equal terms, or else the ends of both.
std::pair<std::size_t, std::size_t> next_match(Terms written, Terms timed) {
  constexpr std::size_t kReach = 64;
  for (std::size_t distance = 0; distance < std::min(kReach, written.size() + timed.size()); ++distance) {
    for (std::size_t i = 0; i <= distance && i < written.size(); ++i) {
      const std::size_t j = distance - i;
      if (j < timed.size() && written[i].term.key == timed[j].term.key) return {i, j};
    }
  }
  return {written.size(), timed.size()};
}

void copy_times(Terms written, Terms timed) {
  const TimedTerm* before = nullptr;
  while (true) {
    const auto [i, j] = next_match(written, timed);
    TimedTerm* match = i < written.size() ? &written[i] : nullptr;
    if (match != nullptr) {
      match->timing = timed[j].timing;
      match->word = timed[j].word;
    }
    time_change(written.first(i), timed.first(j), before, match);
    if (match == nullptr) return;
    before = match;
    written = written.subspan(i + 1);
    timed = timed.subspan(j + 1);
  }
}

// Where in `text` a word starts between two terms, if one does. Without spaces the timed words' division is kept.
std::optional<std::size_t> word_start(std::string_view text, const TimedTerm& before, const TimedTerm& after) {
  const std::size_t space = text.substr(before.term.end, after.term.begin - before.term.end).find_last_of(" \t\n");
  if (space != std::string_view::npos) return before.term.end + space;
  if ((before.term.is_unspaced || after.term.is_unspaced) && before.word != after.word) return after.term.begin;
  return std::nullopt;
}

// Joins the terms of one segment into its words.
void make_words(Segment& segment, Terms terms) {
  segment.words = {terms.empty() ? Word{.start = segment.start, .end = segment.end, .probability = 1}
                                 : terms[0].timing};
  std::size_t begin = 0;
  for (std::size_t i = 1; i < terms.size(); ++i) {
    Word& word = segment.words.back();
    if (const auto start = word_start(segment.text, terms[i - 1], terms[i])) {
      word.text = segment.text.substr(begin, *start - begin);
      begin = *start;
      segment.words.push_back(terms[i].timing);
    } else {
      word.end = std::max(word.end, terms[i].timing.end);
      word.probability = std::min(word.probability, terms[i].timing.probability);
    }
  }
  segment.words.back().text = segment.text.substr(begin);
}

}  // namespace

void give_words(std::span<Segment> segments, const std::vector<Word>& timed) {
  if (timed.empty() || spell_out(segments, timed)) return;

  std::vector<TimedTerm> known, written;
  for (const Word& word : timed) {
    std::vector<TimedTerm> terms = word_terms_of(word.text);
    spread(word, terms);
    for (TimedTerm& term : terms) known.emplace_back(std::move(term)).word = &word;
  }
  for (Segment& segment : segments) {
    for (TimedTerm& term : word_terms_of(segment.text)) written.emplace_back(std::move(term)).segment = &segment;
  }
  copy_times(written, known);

  auto first = written.begin();
  for (Segment& segment : segments) {
    const auto last =
        std::find_if(first, written.end(), [&](const TimedTerm& term) { return term.segment != &segment; });
    make_words(segment, {first, last});
    first = last;
  }
}

}  // namespace myna
