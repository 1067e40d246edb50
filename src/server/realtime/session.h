#pragma once

#include <string>

#include "server/field.h"

// A session's settings, kept as the protocol's own JSON. Each field is checked as it comes in, so readers trust them.
namespace myna::server::realtime {

inline constexpr std::size_t kLongestText = 256 << 10;  // Of the instructions, the tools or an item.

Json new_session(const std::string& language_model);
Json new_transcription_session(const std::string& transcription_model);

// Only the fields present change. Unknown ones are ignored, since clients send many that only the hosted service has.
Json updated_session(Json session, const Field& change);

// The same for the fields that one response may override.
Json with_response_settings(Json session, const Field& change);

bool only_transcribes(const Json& session);
Json shown_session(Json session);  // As a client sees it.

}  // namespace myna::server::realtime
