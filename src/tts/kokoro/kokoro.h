#pragma once

#include <filesystem>
#include <memory>

#include "formats/model_file.h"
#include "tts/speech_model.h"

namespace myna {

// `file` is what `path` holds.
std::unique_ptr<SpeechModel> load_kokoro(Ops& ops, const ModelFile& file, const std::filesystem::path& path,
                                         Precision precision);

}  // namespace myna
