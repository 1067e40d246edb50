#include "server/routes/known_speakers.h"

#include <fmt/format.h>

#include "runtime/audio_input.h"
#include "runtime/speaker_request.h"
#include "text/base64.h"

namespace myna::server {
namespace {

std::string bytes_of(std::string_view data_url) {
  constexpr std::string_view kBeforeData = ";base64,";
  const std::size_t at = data_url.find(kBeforeData);
  require(data_url.starts_with("data:") && at != std::string_view::npos,
          "expected a data URL, such as data:audio/wav;base64,UklGR...");
  return from_base64(data_url.substr(at + kBeforeData.size()));
}

}  // namespace

std::vector<KnownSpeaker> read_known_speakers(const Field& fields) {
  const Field named = fields["known_speaker_names"], given = fields["known_speaker_references"];
  const std::vector<std::string> names = named.texts(), references = given.texts();
  named.expect(names.size() <= SpeakerCount::kMost, fmt::format("at most {} names", SpeakerCount::kMost));
  if (references.size() != names.size())
    given.refuse_because(fmt::format("expected one for each of {} names, found {}", names.size(), references.size()));

  // A small compressed file can hold a minute, and a request that waits for its turn keeps all of them decoded.
  constexpr double kSecondsOfAll = 240;
  const double seconds =
      std::min<double>(KnownSpeaker::kLongestSeconds, kSecondsOfAll / std::max<double>(1, std::ssize(names)));
  std::vector<KnownSpeaker> known;
  for (std::size_t i = 0; i < names.size(); ++i) {
    try {
      known.push_back(read_known_speaker(names[i], AudioInput::from_bytes(bytes_of(references[i]), {}), seconds));
    } catch (const Error& error) {
      given.refuse_because(fmt::format("speaker {}: {}", i + 1, error.what()));
    }
  }
  return known;
}

}  // namespace myna::server
