#pragma once

#include <string_view>
#include <vector>

#include "asr/whisper/config.h"

namespace myna {

// The heads that OpenAI chose for its model of this size. For another size, all in the upper half of the decoder.
// Only the file's name tells large-v1 from large-v2.
std::vector<AttentionHead> alignment_heads_by_size(const WhisperConfig& config, std::string_view file_name);

}  // namespace myna
