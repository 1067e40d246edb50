#include "asr/whisper/decoding/review.h"

#include <algorithm>
#include <set>

#include "asr/compression_ratio.h"
#include "asr/timing/speaking_time.h"
#include "text/utf8.h"

namespace myna {
namespace {

// English runs at 3 to 5 tokens a second of speech.
constexpr double kLeastTokenRate = 1.5;
constexpr double kMostTokenRate = 8;

constexpr int kLeastMissedSpeech = to_samples(0.4);
constexpr int kLeastMissedPhrase = to_samples(1);  // Within a run, where shorter speech is usually a filler.
constexpr int kLeadIn = to_samples(0.2);
constexpr float kSuspectLogProbability = -0.8F;

// Adds the speech in a gap between runs, if there is enough. Time tokens are often a little off, so a span that a run
// reaches into counts only if much of it is left, or if the model itself broke off there.
void add_if_missed(const Window& window, Range gap, bool broke_off, std::vector<Range>& missed) {
  Range range{window.length(), 0};
  int total = 0;
  for (const Speech& span : window.speech) {
    const int inside = span.overlap(gap);
    const bool counts = broke_off || 10 * inside >= 9 * span.length() || inside >= to_samples(2);
    if (inside == 0 || !counts) continue;
    range.begin =
        std::min(range.begin, gap.begin - span.begin > kLeadIn ? gap.begin : std::max(0, span.begin - kLeadIn));
    range.end = span.end - gap.end > kLeadIn ? gap.end : std::min(window.length(), span.end + kLeadIn);
    total += inside;
  }
  if (total >= kLeastMissedSpeech) missed.push_back(range);
}

void compare_with_speech(const Window& window, const Decoded& decoded, Review& review) {
  // Scripts with more bytes to a character take more tokens too.
  review.crowded = decoded.tokens.size() * count_characters(review.text) > too_many_tokens(window) * review.text.size();
  int covered = 0;
  for (Run& run : review.runs) {
    add_if_missed(window, {covered, run.time.begin}, false, review.missed);
    covered = run.time.end;
    // A few real words may lie among the sounds, and be heard when each span is decoded alone.
    if (run.invented && window.speech.size() > 1) {
      for (const Speech& span : window.speech)
        add_if_missed(window, {std::max(span.begin, run.time.begin), std::min(span.end, run.time.end)}, false,
                      review.missed);
    }
    const int speech = window.speech_within(run.time);
    const int needed = speaking_time(run.text);
    run.thin = !run.invented && speech - needed >= kLeastMissedPhrase * 3 / 4 && 4 * speech > 5 * needed;
    const double seconds = to_seconds(speech);
    review.sparse |= seconds > 3 && run.last - run.first - 2 < kLeastTokenRate * seconds;
  }
  const bool opened_another = !review.runs.empty() && review.runs.back().last < std::ssize(decoded.tokens);
  add_if_missed(window, {covered, window.length()}, opened_another || !decoded.ended, review.missed);
}

// Whisper was trained on subtitles, which describe a sound with a note such as "(music)". When notes are suppressed it
// writes a stock phrase instead. No one sign tells those from real speech, so three are added up as log odds: how much
// it would rather have written a note, its probability of no speech, and its doubt about the first token. Each
// different token that it is sure of counts against them, beyond the few of a stock phrase.
bool seems_invented(const Decoded& decoded, const Run& run, float note_log_odds) {
  constexpr float kNoSpeechWeight = 2.5F;
  constexpr float kFirstTokenWeight = 0.6F;
  constexpr float kSureTokenWeight = 0.5F;
  constexpr float kSureLogProbability = -0.7F;
  constexpr int kStockPhraseTokens = 5;
  std::set<int> sure;
  for (int i = run.first + 1; i < run.last - (run.closed ? 1 : 0); ++i) {
    if (decoded.log_probabilities[i] > kSureLogProbability) sure.insert(decoded.tokens[i]);
  }
  const auto beyond_stock = static_cast<float>(std::max(0, static_cast<int>(sure.size()) - kStockPhraseTokens));
  return note_log_odds + kNoSpeechWeight * decoded.no_speech_probability -
             kFirstTokenWeight * decoded.log_probabilities[run.first + 1] - kSureTokenWeight * beyond_stock >
         0;
}

// Several doubtful words that would have to be said at well over twice an ordinary pace.
bool is_unsayable(const Window& window, const Decoded& decoded, const Run& run) {
  const std::string_view text = trim(run.text);
  return text.find(' ') != std::string_view::npos && decoded.log_probabilities[run.first + 1] < -1 &&
         speaking_time(text) > 2 * window.speech_within({0, window.length()}) + to_samples(0.1);
}

void mark_invented_runs(const Window& window, const Decoded& decoded, std::span<Run> runs) {
  // After an invented run the model goes on in the same style, so its wish for a note carries over.
  float carried = LogitSummary().log_total;
  for (Run& run : runs) {
    const float note_log_odds = std::max(carried, decoded.note_log_odds[run.first + 1]);
    const bool is_note =
        trim(run.text).find_first_of("([*") == 0 || trim(run.text).starts_with("♪");  // They were allowed.
    run.invented = !is_note && (seems_invented(decoded, run, note_log_odds) || is_unsayable(window, decoded, run));
    carried = run.invented ? note_log_odds : LogitSummary().log_total;
  }
}

// With one run a late end time does no harm, but with several the times between them are wrong too.
bool overruns(const Vocabulary& vocabulary, const Window& window, const Decoded& decoded, std::size_t runs) {
  return runs > 1 && vocabulary.time_in_samples(std::ranges::max(decoded.tokens)) > window.length() + to_samples(1.5);
}

}  // namespace

std::vector<Range> speech_between_words(const Window& window, const Run& run, std::span<const Range> words) {
  std::vector<Range> missed;
  const auto add = [&](Range gap) {
    // The last moments of a span belong to the word before them, and the first to the word after.
    for (const Speech& span : window.speech) {
      if (span.overlap(gap) == 0 || span.overlap(gap) >= kLeastMissedSpeech) continue;
      if (span.begin < gap.begin) gap.begin = span.end;
      if (span.end > gap.end) gap.end = span.begin;
    }
    const int speech = window.speech_within(gap);
    if (speech >= kLeastMissedPhrase) add_if_missed(window, gap, 2 * speech >= 3 * kLeastMissedPhrase, missed);
  };
  int covered = run.time.begin;
  for (const Range& word : words) {
    add({covered, std::min(word.begin, run.time.end)});
    covered = std::max(covered, word.end);
  }
  add({covered, run.time.end});
  return missed;
}

int too_many_tokens(const Window& window) {
  return 16 + static_cast<int>(kMostTokenRate * to_seconds(window.speech_within({0, window.length()})));
}

Review::Review(const WhisperRecordingState& recording, const Window& window, const Decoded& decoded)
    : text(recording.model().vocabulary.decode(decoded.tokens)),
      compression_ratio(myna::compression_ratio(text)),
      runs(find_runs(recording.model().vocabulary, decoded.tokens, window.length())) {
  const TranscribeOptions& options = recording.options();
  looping = compression_ratio > options.search.max_compression_ratio ||
            closing_entropy(decoded.tokens) < options.search.min_entropy;
  improbable = decoded.average_log_probability() < options.search.min_log_probability;
  silent = improbable && decoded.no_speech_probability > options.search.no_speech_threshold;

  const bool cut_short = !decoded.ended || !options.vad;
  if (cut_short && runs.size() > 1 && !runs.back().closed) runs.pop_back();
  if (!options.grammar) mark_invented_runs(window, decoded, runs);
  if (options.vad && !options.grammar) compare_with_speech(window, decoded, *this);

  loses_speech = (lacks_text() || (!decoded.ended && !runs.back().closed)) &&
                 decoded.no_speech_probability <= options.search.no_speech_threshold;
  suspect = looping || crowded || lacks_text() || !missed.empty() || !decoded.ended || repeats_a_phrase(text, 2) ||
            decoded.average_log_probability() < kSuspectLogProbability ||
            overruns(recording.model().vocabulary, window, decoded, runs.size());
}

}  // namespace myna
