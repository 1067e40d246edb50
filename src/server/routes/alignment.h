#pragma once

#include "server/routes/api.h"

namespace myna::server {

// Times the form's text against its recording.
Response align(const Api& api, const Request& request);

}  // namespace myna::server
