#pragma once

#include "asr/whisper/vocabulary_source.h"
#include "hub/settings.h"

namespace myna {

// Takes a vocabulary from any of OpenAI's repositories that the cache has it from, or else downloads that one file.
VocabularySource whisper_vocabularies(const HubSettings& settings);

}  // namespace myna
