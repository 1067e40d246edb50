#include "asr/edits/rewording.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>
#include <utility>

#include "asr/align/matches.h"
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

// Written terms, and the timed ones in whose place they stand. Either may be empty.
struct Block {
  Terms written, timed;
};

Wording wording_of(Terms terms) {
  Wording wording;
  for (const TimedTerm& term : terms)
    wording.add(code_points(term.term.key.empty() ? " " : term.term.key), Break::word);
  return wording;
}

// The matcher likens words by their letters, so those that are the same at either end are taken off first.
void append_matched(std::vector<Block>& blocks, Terms written, Terms timed) {
  const auto key_of = [](const TimedTerm& term) -> const std::string& { return term.term.key; };
  const std::size_t head = std::ranges::mismatch(written, timed, {}, key_of, key_of).in1 - written.begin();
  blocks.push_back({written.first(head), timed.first(head)});
  written = written.subspan(head);
  timed = timed.subspan(head);
  const std::size_t tail =
      std::ranges::mismatch(written.rbegin(), written.rend(), timed.rbegin(), timed.rend(), {}, key_of, key_of).in1 -
      written.rbegin();
  const Block changed{written.first(written.size() - tail), timed.first(timed.size() - tail)};
  if (changed.written.empty() || changed.timed.empty()) {
    blocks.push_back(changed);
  } else {
    // Between the words that are alike, all that was written replaces all that was timed.
    int i = 0, j = 0;
    for (const WordMatch& match : match_words(wording_of(changed.written), wording_of(changed.timed))) {
      if (match.shared_letters == 0) continue;
      blocks.push_back({written.subspan(i, match.script.begin - i), timed.subspan(j, match.heard.begin - j)});
      blocks.push_back({written.subspan(match.script.begin, match.script.size()),
                        timed.subspan(match.heard.begin, match.heard.size())});
      i = match.script.end;
      j = match.heard.end;
    }
    blocks.push_back({changed.written.subspan(i), changed.timed.subspan(j)});
  }
  blocks.push_back({written.last(tail), timed.last(tail)});
}

// Someone chose the terms that differ, so those are not doubtful.
void time_replacement(const Block& block) {
  const auto [written, timed] = block;
  if (written.size() != timed.size()) {
    const Word& first = timed.front().timing;
    spread({.start = first.start,
            .end = std::max(first.start, timed.back().timing.end),
            .probability = 1,
            .overlapped = first.overlapped},
           written);
    return;
  }
  for (std::size_t i = 0; i < written.size(); ++i) {
    written[i].timing = timed[i].timing;
    written[i].word = timed[i].word;
    if (written[i].term.key != timed[i].term.key) written[i].timing.probability = 1;
  }
}

// An insertion takes what it needs of the silence between its neighbours.
void time_insertion(Terms inserted, double previous_end, double next_start) {
  constexpr double kSecondsPerTerm = 0.3;
  const double limit = std::min(next_start, inserted.back().segment->end);
  const double start = std::max(previous_end, std::min(limit, inserted.front().segment->start));
  const double needed = kSecondsPerTerm * static_cast<double>(inserted.size());
  spread({.start = start, .end = std::max(start, std::min(limit, start + needed)), .probability = 1}, inserted);
}

void copy_times(std::span<const Block> blocks) {
  double previous_end = 0;
  Terms inserted;  // They wait for the start of the next timed term.
  const auto time_inserted = [&](double next_start) {
    if (!inserted.empty()) time_insertion(std::exchange(inserted, {}), previous_end, next_start);
  };
  for (const Block& block : blocks) {
    if (block.written.empty()) continue;
    if (block.timed.empty()) {
      inserted = {inserted.empty() ? block.written.begin() : inserted.begin(), block.written.end()};
      continue;
    }
    time_inserted(block.timed.front().timing.start);
    time_replacement(block);
    previous_end = block.written.back().timing.end;
  }
  time_inserted(std::numeric_limits<double>::infinity());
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

// Their places are those in the text that the words add up to.
std::vector<TimedTerm> timed_terms_of(const std::vector<Word>& words) {
  std::vector<TimedTerm> all;
  std::size_t offset = 0;
  for (const Word& word : words) {
    std::vector<TimedTerm> terms = word_terms_of(word.text);
    spread(word, terms);
    for (TimedTerm& term : terms) {
      term.word = &word;
      term.term.begin += offset;
      term.term.end += offset;
      all.push_back(std::move(term));
    }
    offset += word.text.size();
  }
  return all;
}

std::vector<TimedTerm> written_terms_of(std::span<Segment> segments) {
  std::vector<TimedTerm> all;
  for (Segment& segment : segments) {
    for (TimedTerm& term : word_terms_of(segment.text)) all.emplace_back(std::move(term)).segment = &segment;
  }
  return all;
}

// Takes those that begin before `offset` off the front of `terms`.
Terms take_before(Terms& terms, std::size_t offset) {
  const auto end = std::ranges::find_if(terms, [&](const TimedTerm& term) { return term.term.begin >= offset; });
  const Terms taken(terms.begin(), end);
  terms = {end, terms.end()};
  return taken;
}

}  // namespace

void reword(Segment& segment, Rewording rewording) {
  segment.text = std::move(rewording.text);
  if (segment.words.empty()) return;
  const std::vector<Word> old_words = std::exchange(segment.words, {});
  std::vector<TimedTerm> all_timed = timed_terms_of(old_words), all_written = written_terms_of({&segment, 1});
  Terms timed = all_timed, written = all_written;
  std::vector<Block> blocks;
  for (const Rewording::Change& change : rewording.changes) {
    append_matched(blocks, take_before(written, change.begin), take_before(timed, change.old_begin));
    blocks.push_back({take_before(written, change.end), take_before(timed, change.old_end)});
  }
  append_matched(blocks, written, timed);
  copy_times(blocks);
  make_words(segment, all_written);
}

void give_words(std::span<Segment> segments, const std::vector<Word>& timed) {
  if (timed.empty() || spell_out(segments, timed)) return;
  std::vector<TimedTerm> known = timed_terms_of(timed), written = written_terms_of(segments);
  std::vector<Block> blocks;
  append_matched(blocks, written, known);
  copy_times(blocks);

  auto first = written.begin();
  for (Segment& segment : segments) {
    const auto last =
        std::find_if(first, written.end(), [&](const TimedTerm& term) { return term.segment != &segment; });
    make_words(segment, {first, last});
    first = last;
  }
}

}  // namespace myna
