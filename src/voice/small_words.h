#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

// Words that take no turn. All are as `spoken_words` gives them, and a language is an ISO code, or empty if unknown.
namespace myna::voice {

// The words are none, or only spell a sound, such as "Pfft" for a cough.
bool is_only_noise(std::span<const std::string> words);

// Without sounds, hesitations, and the backchannels with which a listener says "go on". If the speech is cut off, last
// words that may grow into one of those are left out too.
enum class Ending : std::uint8_t { whole, cut_off };
std::vector<std::string> without_small_words(std::span<const std::string> words, std::string_view language,
                                             Ending ending);

// One of the words is "stop", "wait" or the like.
bool asks_to_stop(std::span<const std::string> words, std::string_view language);

}  // namespace myna::voice
