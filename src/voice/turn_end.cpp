#include "voice/turn_end.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "core/ascii.h"
#include "text/characters.h"
#include "text/spoken_words.h"
#include "text/utf8.h"
#include "voice/small_words.h"

namespace myna::voice {
namespace {

float log_odds(float probability) {
  const float bounded = std::clamp(probability, 0.01F, 0.99F);
  return std::log(bounded / (1 - bounded));
}

// The log odds that the turn is finished. Smart Turn alone takes half of all hesitations for ends. A recogniser puts a
// full stop after those too, but is less sure of it, and of last words that it bent to make a sentence. A language
// model knows best where a sentence cannot end. The weights are a logistic regression on the tuning half of the room
// benchmark, in which pitch and loudness added nothing.
float evidence_of_an_end(const PausedTurn& turn) {
  constexpr float kForecastWeight = 0.66F, kModelWeight = 0.22F, kMarkWeight = 1.36F, kWordsWeight = 2.1F, kBias = 0.4F;
  constexpr float kNeutralForecast = 0.2F;  // For a session that only transcribes.
  constexpr float kMissingMark = 0.5F;      // Some scripts have none, and Whisper sometimes writes none at all.
  constexpr std::size_t kLastWords = 4;     // In tokens.

  const std::u32string text = code_points(trim(turn.transcript));
  const bool has_mark = !text.empty() && !characters::is_alphanumeric(text.back()) && !turn.tokens.empty();
  const std::span<const float> words = turn.tokens.first(turn.tokens.size() - (has_mark ? 1 : 0));
  const std::span<const float> last_words = words.last(std::min(words.size(), kLastWords));
  float mean_log = 0;
  for (const float probability : last_words) mean_log += std::log(probability) / static_cast<float>(last_words.size());

  return kForecastWeight * log_odds(turn.forecast.value_or(kNeutralForecast)) +
         kModelWeight * log_odds(turn.completeness) +
         kMarkWeight * log_odds(has_mark ? turn.tokens.back() : kMissingMark) + kWordsWeight * mean_log + kBias;
}

// After "Yes" or "Stop", a recogniser's doubt is only about which mark to write. A lone "You" is no answer.
bool is_short_answer(const PausedTurn& turn) {
  constexpr float kLeastForecast = 0.01F;
  const std::vector<std::string> words = spoken_words(turn.transcript);
  const bool may_stand_alone = words.size() == 1 && turn.forecast.value_or(1) >= kLeastForecast;
  return may_stand_alone || (words.size() <= 2 && asks_to_stop(words, "")) ||
         without_small_words(words, "", Ending::whole).empty();
}

}  // namespace

// The patience is that of OpenAI's service.
TurnOptions with_eagerness(TurnOptions options, Eagerness eagerness) {
  const auto waiting = [&](double silence, double patience, float boldness) {
    return TurnOptions{options.threshold, options.lead_in, silence, patience, boldness};
  };
  if (eagerness == Eagerness::low) return waiting(0.5, 8, -0.4F);
  if (eagerness == Eagerness::high) return waiting(0.16, 2, 0.8F);
  return waiting(0.19, 4, 0);
}

bool sounds_finished(std::string_view transcript) {
  constexpr auto kTrailingMarks = std::to_array<std::string_view>({"...", "…", ",", "，", "、", "-", "—", ":", ";"});
  constexpr auto kDanglingWords = std::to_array<std::string_view>(
      {"a", "an", "and", "because", "but", "er", "if", "my", "of", "or", "the", "uh", "um", "with", "your"});

  std::string_view text = trim(transcript);
  if (std::ranges::any_of(kTrailingMarks, [&](std::string_view mark) { return text.ends_with(mark); })) return false;
  if (text.ends_with('.')) text.remove_suffix(1);  // Whisper ends nearly anything with a full stop.
  return std::ranges::count(kDanglingWords, lower_case(text.substr(text.rfind(' ') + 1))) == 0;
}

// There is little use in a silence between the shortest and that of a long hesitation.
double silence_needed(const TurnOptions& options, const PausedTurn& turn) {
  constexpr double kHesitation = 0.28;  // Of the patience.
  constexpr float kSurelyUnfinished = -8;
  if (!sounds_finished(turn.transcript)) return options.patience;
  const float evidence = evidence_of_an_end(turn) + options.boldness;
  if (evidence >= 0 || (turn.completeness > 0.5F && is_short_answer(turn))) return options.silence;
  return options.patience * std::pow(kHesitation, 1 - std::min(1.0F, evidence / kSurelyUnfinished));
}

}  // namespace myna::voice
