#pragma once

#include "server/http/routes.h"

namespace myna::server {

// Writes a saved transcript in another format. It needs no model.
Response convert_transcript(const Request& request);

}  // namespace myna::server
