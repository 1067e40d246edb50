#pragma once

#include <span>

namespace myna {

// Audiobook publishers ask for an RMS level of -23 to -18 dB, and peaks under -3 dB.
inline constexpr double kBookLoudness = -19;    // LUFS, as EBU R 128 measures it.
inline constexpr double kBookPeakLevel = -3.5;  // Decibels of full scale. Encoding adds a little.

// Gives mono speech one gain, which brings it to `kBookLoudness`, and then limits its peaks. The limiter delays it by
// 5 ms, so it should end in silence.
void level_speech(std::span<float> samples, int rate);

}  // namespace myna
