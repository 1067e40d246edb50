#pragma once

#include "asr/options.h"
#include "server/field.h"

namespace myna::server {

// `language`, `languages`, `prompt` and `keywords`, which an upload and a Realtime session both take.
TranscribeOptions read_hints(const Field& fields);

}  // namespace myna::server
