#include "asr/whisper/decoding/review.h"

#include <algorithm>

#include "text/utf8.h"

namespace myna {
namespace {

// English runs at 3 to 5 tokens a second of speech.
constexpr double kLeastTokenRate = 1.5;
constexpr double kMostTokenRate = 8;

constexpr int kLeastMissedSpeech = to_samples(0.4);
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
  for (const Run& run : review.runs) {
    add_if_missed(window, {covered, run.time.begin}, false, review.missed);
    covered = run.time.end;
    const double seconds = to_seconds(window.speech_within(run.time));
    review.sparse |= seconds > 3 && run.last - run.first - 2 < kLeastTokenRate * seconds;
  }
  const bool opened_another = !review.runs.empty() && review.runs.back().last < std::ssize(decoded.tokens);
  add_if_missed(window, {covered, window.length()}, opened_another || !decoded.ended, review.missed);
}

// With one run a late end time does no harm, but with several the times between them are wrong too.
bool overruns(const Vocabulary& vocabulary, const Window& window, const Decoded& decoded, std::size_t runs) {
  return runs > 1 && vocabulary.time_in_samples(std::ranges::max(decoded.tokens)) > window.length() + to_samples(1.5);
}

}  // namespace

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
  if (options.vad && !options.grammar) compare_with_speech(window, decoded, *this);

  loses_speech = (lacks_text() || (!decoded.ended && !runs.back().closed)) &&
                 decoded.no_speech_probability <= options.search.no_speech_threshold;
  suspect = looping || crowded || lacks_text() || !missed.empty() || !decoded.ended || repeats_a_phrase(text, 2) ||
            decoded.average_log_probability() < kSuspectLogProbability ||
            overruns(recording.model().vocabulary, window, decoded, runs.size());
}

}  // namespace myna
