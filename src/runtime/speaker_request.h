#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "asr/speakers/options.h"
#include "text/options/fields.h"

namespace myna {

class AudioInput;

// How a transcript's speakers are told apart.
struct Speakers {
  enum class By : std::uint8_t { nothing, channels, turns, voices };

  std::optional<By> by;  // Empty if the caller has not said.
  SpeakerCount count;    // Of voices.
};

// All that a caller can ask about speakers.
struct SpeakerRequest {
  // Naming a voice is enough to ask for voices.
  Speakers::By by() const { return speakers.by.value_or(known.empty() ? Speakers::By::nothing : Speakers::By::voices); }
  bool by_voices() const { return by() == Speakers::By::voices; }

  // Throws an OptionError if there are known voices, and speakers are told apart in another way.
  void check() const;
  DiarizeOptions diarize_options(double start_time) const { return {speakers.count, known, start_time}; }

  Speakers speakers;
  std::vector<KnownSpeaker> known;
};

std::optional<Speakers> parse_speakers(std::string_view text);
std::optional<Speakers> parse_voice_count(std::string_view text);
std::optional<KnownSpeaker> parse_known_speaker(std::string_view name_and_path);  // It reads the file.

// `sample` was opened with the reader's default options. Only its first `seconds` are read. Throws if the name is blank
// or too long.
KnownSpeaker read_known_speaker(std::string_view name, AudioInput sample,
                                double seconds = KnownSpeaker::kLongestSeconds);

inline constexpr std::tuple kSpeakerFields{field(
    "speakers", &SpeakerRequest::speakers,
    rule::Custom<Speakers>{OptionType::text, "auto|channels|turns|none",
                           "auto, a number up to 64, a range such as 2-5, channels, turns or none", parse_speakers},
    "Label speakers by their voices: auto, their number, or a range such as 2-5. Or label each of the channels, "
    "or mark a tinydiarize model's turns")};

// In place of that table, where speakers can only be told apart by their voices.
inline constexpr std::tuple kVoiceCountFields{field(
    "speakers", &SpeakerRequest::speakers,
    rule::Custom<Speakers>{OptionType::text, "N", "auto, a number up to 64 or a range such as 2-5", parse_voice_count},
    "Label speakers by their voices: auto, their number, or a range such as 2-5")};

// This opens files, so it is not for a server's clients.
inline constexpr std::tuple kKnownSpeakerFields{
    field("speaker", &SpeakerRequest::known,
          rule::Each{rule::Custom<KnownSpeaker>{OptionType::path, "NAME=FILE", "NAME=FILE", parse_known_speaker},
                     /*max_items=*/SpeakerCount::kMost},
          "Give this name to the voice in that recording, of which ten seconds are enough")};

}  // namespace myna
