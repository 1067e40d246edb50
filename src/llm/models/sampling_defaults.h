#pragma once

#include "formats/gguf_metadata.h"
#include "llm/models/checkpoint.h"
#include "text/sampling/sampling_options.h"

namespace myna {

// What generation_config.json or GGUF's general.sampling keys recommend. Files that name no rule for dropping unlikely
// tokens get llama.cpp's rules and temperature, because sampling the whole vocabulary soon picks nonsense.
SamplingOptions read_sampling_defaults(const Checkpoint& checkpoint);

// The keys that make a GGUF file recommend what `checkpoint` does. A silent model gets none.
GgufMetadata sampling_gguf_keys(const Checkpoint& checkpoint, int context);

}  // namespace myna
