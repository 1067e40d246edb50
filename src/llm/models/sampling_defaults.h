#pragma once

#include "formats/gguf_metadata.h"
#include "llm/models/checkpoint.h"
#include "text/sampling/sampling_options.h"

namespace myna {

// What generation_config.json or GGUF's general.sampling keys recommend.
SamplingOptions read_sampling_defaults(const Checkpoint& checkpoint);
GgufMetadata sampling_gguf_keys(const Checkpoint& checkpoint, int context);

}  // namespace myna
