#pragma once

#include <vector>

#include "asr/speakers/options.h"
#include "server/field.h"

namespace myna::server {

// From OpenAI's known_speaker_names and known_speaker_references, whose recordings are data URLs.
std::vector<KnownSpeaker> read_known_speakers(const Field& fields);

}  // namespace myna::server
