#include "asr/whisper/timing/segment_maker.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "asr/timing/speaking_time.h"
#include "text/utf8.h"

namespace myna {
namespace {

// A shorter gap before the next word is no pause, and the word lasts through it.
constexpr int kLeastPause = to_samples(0.1);

// Gives the segment decoded tokens [first, last), and their text.
void fill(const SegmentMaker& maker, int first, int last, Segment& segment) {
  const std::span<const int> tokens = maker.decoded.tokens;
  for (int i = first; i < last; ++i) {
    segment.tokens.push_back({.id = tokens[i],
                              .bytes = maker.vocabulary.spelling(tokens[i]),
                              .special = !maker.vocabulary.is_text(tokens[i]),
                              .probability = std::exp(maker.decoded.log_probabilities[i]),
                              .start = segment.start,
                              .end = segment.end});
    segment.ends_turn |= tokens[i] == maker.vocabulary.speaker_turn;
  }
  segment.text += valid_utf8(maker.vocabulary.decode(tokens.subspan(first, last - first)));
}

}  // namespace

AlignedRun::AlignedRun(const Vocabulary& vocabulary, const Window& window, const Decoded& decoded, const Run& run,
                       std::span<const Range> token_ranges) {
  std::vector<std::string> spellings;
  for (int i = run.first; i < run.last; ++i) {
    if (!vocabulary.is_text(decoded.tokens[i])) continue;
    places.push_back(i);
    spellings.push_back(vocabulary.spelling(decoded.tokens[i]));
  }
  for (const Range token : token_ranges.first(places.size())) token_starts.push_back(token.begin);
  token_starts.push_back(token_ranges[places.size() - 1].end);
  words = split_words(spellings);
  for (std::size_t i = 0; i < words.size(); ++i) {
    const std::size_t next = i + 1 < words.size() ? words[i + 1].spoken_begin : places.size();
    Range range{token_ranges[words[i].spoken_begin].begin, token_ranges[words[i].spoken_end - 1].end};
    if (next < token_ranges.size() && token_ranges[next].begin - range.end < kLeastPause)
      range.end = token_ranges[next].begin;
    ranges.push_back(range);
  }

  // Now and then a noise takes all of the first word's attention. The word is then improbable and alone before a
  // pause, with no comma to mark a hesitation. It is put just before the second word instead.
  constexpr int kStrandingPause = to_samples(1);
  if (words.size() < 2 || words[0].spoken_end != words[0].end) return;
  const bool improbable = std::exp(decoded.log_probabilities[places[words[0].spoken_begin]]) < 0.5F;
  if (!improbable || window.place_word(ranges[1]).begin - window.place_word(ranges[0]).end < kStrandingPause) return;
  const Range both{ranges[1].begin - speaking_time(spellings[words[0].spoken_begin]), ranges[1].end};
  const int begin = both.end - static_cast<int>(window.place_word(both).length());  // Where their speech starts.
  ranges[1].begin =
      std::max(ranges[1].begin, std::min(begin + ranges[1].begin - both.begin, std::midpoint(begin, both.end)));
  ranges[0] = {begin, ranges[1].begin};
}

Segment SegmentMaker::whole(const Run& run) const {
  Segment segment = blank;
  const SampleSpan place = window.place_phrase(run.time);
  segment.start = to_seconds(place.begin);
  segment.end = to_seconds(place.end);
  fill(*this, run.first, run.last, segment);
  return segment;
}

std::vector<Segment> SegmentMaker::by_words(const Run& run, const AlignedRun& aligned,
                                            std::span<const Range> missed) const {
  const std::vector<int>& places = aligned.places;
  std::vector<Segment> segments;
  int filled = run.first;
  for (std::size_t i = 0; i < aligned.words.size(); ++i) {
    const WordTokens& tokens = aligned.words[i];
    const Range range = aligned.ranges[i];
    const SampleSpan place = window.place_word(range);
    Word word{.start = to_seconds(place.begin), .end = to_seconds(place.end)};
    const auto lies_before_word = [&](Range gap) {
      const int middle = gap.begin + gap.length() / 2;
      return aligned.ranges[i - 1].end <= middle && middle < range.end;
    };
    if (i == 0 || word.start - segments.back().end >= to_seconds(kPartingPause) ||
        std::ranges::any_of(missed, lies_before_word)) {
      segments.push_back(blank);
      segments.back().start = word.start;
    }
    Segment& segment = segments.back();
    segment.end = word.end;

    const int last = tokens.end < std::ssize(places) ? places[tokens.end] : run.last;
    const std::size_t text_before = segment.text.size();
    fill(*this, filled, last, segment);
    word.text = segment.text.substr(text_before);

    // The word's tokens share its time in the proportions that the alignment gave them.
    const double length = std::max(1, range.length());
    const auto time = [&](int token) {
      return std::lerp(word.start, word.end,
                       std::clamp((aligned.token_starts[token] - range.begin) / length, 0.0, 1.0));
    };
    const std::span<TimedToken> added = std::span(segment.tokens).last(last - filled);
    int token = tokens.begin;
    for (TimedToken& timed : added) {
      timed.start = time(token);
      if (!timed.special && token >= tokens.spoken_begin && token < tokens.spoken_end) {
        word.probability += timed.probability / static_cast<float>(tokens.spoken_end - tokens.spoken_begin);
      }
      timed.end = time(timed.special ? token : ++token);
    }
    segment.words.push_back(std::move(word));
    filled = last;
  }
  return segments;
}

}  // namespace myna
