#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "voice/turn_detector.h"

// How long a pause must last to end a turn, going by how the turn sounds and by its words.
namespace myna::voice {

enum class Eagerness : std::uint8_t { low, medium, high, automatic };  // The last is medium.
inline constexpr auto kEagernessNames = std::to_array<std::string_view>({"low", "medium", "high", "auto"});

// The options for turns that end with their sentence, and not after a fixed silence.
TurnOptions with_eagerness(TurnOptions options, Eagerness eagerness);

// Whether a transcript stops as a whole sentence does. Its last word is judged only in English.
bool sounds_finished(std::string_view transcript);

struct PausedTurn {
  float completeness = 0;  // Smart Turn's probability.
  std::string_view transcript;
  std::span<const float> tokens;  // The recogniser's probability for each of the transcript's last tokens.
  std::optional<float> forecast;  // A language model's probability that the words end here.
};

// In seconds, from the options' `silence` to their `patience`.
double silence_needed(const TurnOptions& options, const PausedTurn& turn);

}  // namespace myna::voice
