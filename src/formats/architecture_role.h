#pragma once

#include <optional>
#include <string_view>

#include "core/model_role.h"

namespace myna {

// The role of an audio model, given config.json's model_type or GGUF's general.architecture. There is none for a text
// model, whose many architectures the llm layer lists.
constexpr std::optional<ModelRole> audio_role_of(std::string_view architecture) {
  if (architecture == "whisper" || architecture == "parakeet" || architecture == "parakeet_tdt")
    return ModelRole::transcription;
  if (architecture == "qwen3-tts" || architecture == "qwen3_tts") return ModelRole::speech;
  if (architecture == "qwen3-tts-tokenizer" || architecture == "qwen3_tts_tokenizer_12hz") return ModelRole::codec;
  return std::nullopt;
}

}  // namespace myna
