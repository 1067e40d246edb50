#pragma once

#include <cstdint>
#include <optional>

#include "server/field.h"

// The protocol's beta version, which most telephone bridges speak. It has the same events as the current one, with
// other names and a flat session, so it is translated as it comes in and goes out.
namespace myna::server::realtime {

enum class Dialect : std::uint8_t { current, beta };

// A client may say one thing in its headers and mean another, so the fields of a change to the session decide.
Dialect dialect_of(const Field& session, Dialect so_far);

Json settings_from_beta(const Field& settings);  // Of a session or a response.

Json session_in_beta(const Json& session);
std::optional<Json> event_in_beta(Json event);  // Empty for one that the beta lacks.

}  // namespace myna::server::realtime
