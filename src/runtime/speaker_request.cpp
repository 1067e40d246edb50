#include "runtime/speaker_request.h"

#include "asr/output/fields.h"
#include "asr/saved/readers.h"
#include "runtime/audio_input.h"

namespace myna {

void SpeakerRequest::check() const {
  if (!known.empty() && !by_voices())
    throw OptionError("known speakers are found by their voices, so speakers must be auto, a number or a range");
}

std::optional<Speakers> parse_voice_count(std::string_view text) {
  const std::optional<SpeakerCount> count = parse_speaker_count(text);
  return count ? std::optional(Speakers{Speakers::By::voices, *count}) : std::nullopt;
}

std::optional<Speakers> parse_speakers(std::string_view text) {
  static constexpr auto kNames = std::to_array<std::string_view>({"none", "channels", "turns"});
  const std::optional<Speakers::By> by = rule::Choice<Speakers::By>{kNames}.parse(text);
  return by ? Speakers{by} : parse_voice_count(text);
}

std::optional<KnownSpeaker> parse_known_speaker(std::string_view name_and_path) {
  const std::size_t equals = name_and_path.find('=');
  if (equals == std::string_view::npos || equals + 1 == name_and_path.size()) return std::nullopt;
  const std::string path(name_and_path.substr(equals + 1));
  // Standard input may be the recording itself.
  return read_known_speaker(name_and_path.substr(0, equals),
                            AudioInput::from_file(path == "-" ? "./-" : path, {}, path));
}

KnownSpeaker read_known_speaker(std::string_view name, AudioInput sample, double seconds) {
  constexpr std::size_t kLongestName = 100;
  KnownSpeaker known{trimmed_line(name)};
  require(!known.name.empty() && count_characters(known.name) <= kLongestName,
          "expected a speaker's name of 1 to {} characters", kLongestName);
  require(!numbered_speaker(known.name), "expected a name other than {}, which a stranger may be called", known.name);
  const Channels stretch = sample.read(seconds, [](std::string_view /*warning*/) {});
  if (!stretch.empty()) known.samples = average_of(stretch);
  return known;
}

}  // namespace myna
