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

// Positive if the turn seems finished. Smart Turn alone takes half of all hesitations for ends. A recogniser puts a
// full stop after those too, but is less sure of it, and of a word that was broken off. The weights were fitted to the
// tuning half of the room benchmark.
float evidence_of_an_end(const PausedTurn& turn) {
  constexpr float kModelWeight = 0.2F, kWordWeight = 0.7F, kNeeded = 1.9F;
  constexpr float kMissingMark = 0.5F;  // Some scripts have none, and Whisper sometimes writes none at all.
  const std::u32string text = code_points(trim(turn.transcript));
  const bool has_mark = !text.empty() && !characters::is_alphanumeric(text.back());
  const float mark = has_mark ? turn.closing.last : kMissingMark;
  const float word = has_mark ? turn.closing.before_last : turn.closing.last;
  return kModelWeight * log_odds(turn.completeness) + log_odds(mark) + kWordWeight * word - kNeeded;
}

// After "Yes" or "Stop", a recogniser's doubt is only about which mark to write.
bool is_short_answer(std::string_view transcript) {
  const std::vector<std::string> words = spoken_words(transcript);
  return words.size() <= 1 || (words.size() == 2 && asks_to_stop(words, "")) ||
         without_small_words(words, "", Ending::whole).empty();
}

}  // namespace

// The patience is that of OpenAI's service.
TurnOptions semantic_turns(const SmartTurn& model, Eagerness eagerness) {
  if (eagerness == Eagerness::low) return {.silence = 0.5, .patience = 8, .boldness = -0.4F, .model = &model};
  if (eagerness == Eagerness::high) return {.silence = 0.19, .patience = 2, .boldness = 0.8F, .model = &model};
  return {.silence = 0.25, .patience = 4, .model = &model};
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
  if (evidence >= 0 || (turn.completeness > 0.5F && is_short_answer(turn.transcript))) return options.silence;
  return options.patience * std::pow(kHesitation, 1 - std::min(1.0F, evidence / kSurelyUnfinished));
}

}  // namespace myna::voice
