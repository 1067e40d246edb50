#pragma once

#include <filesystem>
#include <memory>

#include "asr/recognizer.h"
#include "asr/whisper/vocabulary_source.h"
#include "ops/precision.h"

namespace myna {

// Loads the recogniser that a Hugging Face folder, a whisper.cpp file, a GGUF file or OpenAI's .pt file holds.
std::unique_ptr<Recognizer> load_recognizer(Ops& ops, const std::filesystem::path& path, Precision precision,
                                            const VocabularySource& vocabulary_source = {});

}  // namespace myna
