#pragma once

#include "runtime/jobs/transcription.h"
#include "server/routes/api.h"

namespace myna::server {

// The recording in the form's part "file", which may be as long as the server transcribes.
AudioInput open_recording_to_hear(const Api& api, const Request& request, const TranscriptionRequest& order);

}  // namespace myna::server
