#pragma once

#include <array>
#include <string_view>
#include <utility>

namespace myna {

// The ISO 639-1 code of each language that Qwen3-TTS speaks, and its name in the model's files.
inline constexpr auto kQwenTtsLanguages =
    std::to_array<std::pair<std::string_view, std::string_view>>({{"de", "german"},
                                                                  {"en", "english"},
                                                                  {"es", "spanish"},
                                                                  {"fr", "french"},
                                                                  {"it", "italian"},
                                                                  {"ja", "japanese"},
                                                                  {"ko", "korean"},
                                                                  {"pt", "portuguese"},
                                                                  {"ru", "russian"},
                                                                  {"zh", "chinese"}});

}  // namespace myna
