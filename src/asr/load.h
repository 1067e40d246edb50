#pragma once

#include <filesystem>
#include <memory>

#include "asr/recognizer.h"
#include "ops/precision.h"

namespace myna {

// Loads the recogniser that a Hugging Face folder, a whisper.cpp file or a GGUF file holds.
std::unique_ptr<Recognizer> load_recognizer(Ops& ops, const std::filesystem::path& path, Precision precision);

}  // namespace myna
