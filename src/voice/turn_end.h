#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "voice/turn_detector.h"

// How long a pause must last to end a turn, going by how the turn sounds and by its words.
namespace myna::voice {

enum class Eagerness : std::uint8_t { low, medium, high };
inline constexpr auto kEagernessNames = std::to_array<std::string_view>({"low", "medium", "high"});

// Options for turns that end with their sentence, and not after a fixed silence.
TurnOptions semantic_turns(const SmartTurn& model, Eagerness eagerness);

// Whether a transcript stops as a whole sentence does. Its last word is judged only in English.
bool sounds_finished(std::string_view transcript);

// The recogniser's probabilities for the last two tokens of a transcript.
struct Closing {
  float before_last = 0, last = 0;
};

struct PausedTurn {
  float completeness = 0;  // Smart Turn's probability.
  std::string_view transcript;
  Closing closing;
};

// In seconds, from the options' `silence` to their `patience`.
double silence_needed(const TurnOptions& options, const PausedTurn& turn);

}  // namespace myna::voice
