#include "asr/whisper/timing/segment_maker.h"

#include <algorithm>
#include <cmath>

#include "asr/timing/word_splitter.h"
#include "text/utf8.h"

namespace myna {
namespace {

// The alignment heads move on to a token a little before it is spoken.
constexpr int kAttentionLead = to_samples(0.03);

// A pause that the VAD did not mark falls to a word: to the one after it if that opens a run, else to the one before.
SampleSpan without_pause(SampleSpan place, bool opens_run) {
  constexpr int kLongestWord = to_samples(2);
  constexpr int kLongWord = to_samples(0.6);
  if (place.length() <= kLongestWord) return place;
  return opens_run ? SampleSpan{place.end - kLongWord, place.end} : SampleSpan{place.begin, place.begin + kLongWord};
}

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

Segment SegmentMaker::whole(const Run& run) const {
  Segment segment = blank;
  const SampleSpan place = window.place_phrase(run.time);
  segment.start = to_seconds(place.begin);
  segment.end = to_seconds(place.end);
  fill(*this, run.first, run.last, segment);
  return segment;
}

std::vector<Segment> SegmentMaker::by_words(const Run& run, std::span<const int> token_frames) const {
  std::vector<int> places;  // Of the text tokens among all those decoded.
  std::vector<std::string> spellings;
  for (int i = run.first; i < run.last; ++i) {
    if (!vocabulary.is_text(decoded.tokens[i])) continue;
    places.push_back(i);
    spellings.push_back(vocabulary.spelling(decoded.tokens[i]));
  }
  const auto sample = [&](int token) { return token_frames[token] * WhisperConfig::kFrameSamples + kAttentionLead; };

  std::vector<Segment> segments;
  int filled = run.first;
  for (const WordTokens& tokens : split_words(spellings)) {
    const SampleSpan place =
        without_pause(window.place_word({sample(tokens.spoken_begin), sample(tokens.spoken_end)}), tokens.begin == 0);
    Word word{.start = to_seconds(place.begin), .end = to_seconds(place.end)};
    if (segments.empty() || word.start - segments.back().end >= to_seconds(kPartingPause)) {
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
    const double length = std::max(1, sample(tokens.spoken_end) - sample(tokens.spoken_begin));
    const auto time = [&](int token) {
      return std::lerp(word.start, word.end,
                       std::clamp((sample(token) - sample(tokens.spoken_begin)) / length, 0.0, 1.0));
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
