#pragma once

#include <string>
#include <string_view>

#include "runtime/catalog.h"
#include "server/field.h"
#include "text/sampling/sampling_options.h"

namespace myna::voice {
struct ListeningOptions;
}

// A session's settings, kept as the protocol's own JSON. Each field is checked as it comes in, so readers trust them.
namespace myna::server::realtime {

inline constexpr std::size_t kLongestText = 256 << 10;  // Of the instructions, the tools or an item.

// `model` is a client's name for the language model, or for the transcription model if the session only transcribes.
Json first_session(const Catalog& catalog, bool transcribes, std::string_view model);

// The options that a session or a response may set, each by a field of its own name.
Options sampling_settings(SamplingOptions& sampling);

// The same for the fields of `audio.input`, and for those that its `turn_detection` has under its present type.
Options input_settings(voice::ListeningOptions& listening);
Options detection_settings(voice::ListeningOptions& listening, const Json& detection);

// Only the fields present change. Unknown ones are ignored, since clients send many that only the hosted service has.
Json updated_session(Json session, const Field& change);

// The same for the fields that one response may override.
Json with_response_settings(Json session, const Field& change);

bool only_transcribes(const Json& session);
Json shown_session(Json session);  // As a client sees it.

}  // namespace myna::server::realtime
