#include "asr/windows/review.h"

#include <algorithm>

#include "asr/decoding/text_checks.h"
#include "asr/knob.h"

namespace myna {
namespace {

// English runs at 3 to 5 tokens a second of speech.
constexpr double kLeastTokenRate = 1.2;
constexpr double kMostTokenRate = 8;

constexpr int kLeastMissedSpeech = to_samples(0.4);
constexpr int kLeadIn = to_samples(0.2);

// Time tokens are often a little off, so a span that a run reaches into counts only if much of it is left.
int part_that_counts(const Speech& span, Range gap, bool exact_start) {
  const int inside = span.overlap(gap);
  const bool counts = exact_start || 10 * inside >= 9 * span.length() || inside >= to_samples(knob("PARTIAL", 2));
  return counts ? inside : 0;
}

// `exact_start`: the model itself said that it stopped there.
void add_if_missed(const Window& window, Range gap, bool exact_start, std::vector<Range>& missed) {
  Range speech{gap.end, gap.begin};
  int total = 0;
  for (const Speech& span : window.speech) {
    const int inside = part_that_counts(span, gap, exact_start);
    if (inside > 0) speech = {std::min(speech.begin, span.begin), span.end};
    total += inside;
  }
  if (total < kLeastMissedSpeech) return;
  const auto edge = [&](int speech_edge, int gap_edge) {
    return std::abs(speech_edge - gap_edge) < kLeadIn ? speech_edge : gap_edge;
  };
  missed.push_back({std::max({0, speech.begin - kLeadIn,
                              edge(speech.begin, gap.begin) - (speech.begin >= gap.begin - kLeadIn ? kLeadIn : 0)}),
                    std::min({window.length(), speech.end + kLeadIn,
                              edge(speech.end, gap.end) + (speech.end <= gap.end + kLeadIn ? kLeadIn : 0)})});
}

}  // namespace

int too_many_tokens(const Window& window) {
  return 16 + static_cast<int>(kMostTokenRate * to_seconds(window.speech_within({0, window.length()})));
}

Review::Review(const Steering& steering, const Window& window, const Decoded& decoded)
    : text(steering.model().vocabulary.decode(decoded.tokens)),
      compression_ratio(myna::compression_ratio(text)),
      runs(find_runs(steering.model().vocabulary, decoded.tokens, window.length())) {
  const TranscribeOptions& options = steering.options();
  looping = compression_ratio > options.search.max_compression_ratio ||
            closing_entropy(decoded.tokens) < options.search.min_entropy;
  improbable = decoded.average_log_probability() < options.search.min_log_probability;
  silent = improbable && decoded.no_speech_probability > options.search.no_speech_threshold;

  const bool cut_short = !decoded.ended || !options.vad;
  if (cut_short && runs.size() > 1 && !runs.back().closed) runs.pop_back();
  if (!options.vad || options.grammar) return;

  crowded = std::ssize(decoded.tokens) > too_many_tokens(window);
  int covered = 0;
  for (const Run& run : runs) {
    add_if_missed(window, {covered, run.time.begin}, false, missed);
    covered = run.time.end;
    const double seconds = to_seconds(window.speech_within(run.time));
    sparse |= seconds > 3 && run.last - run.first - 2 < knob("RATE", kLeastTokenRate) * seconds;
  }
  const std::span<const int> tokens = decoded.tokens;
  const bool opened_another = !runs.empty() && runs.back().last < std::ssize(tokens);
  add_if_missed(window, {covered, window.length()}, opened_another || !decoded.ended, missed);
}

}  // namespace myna
