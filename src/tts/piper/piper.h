#pragma once

#include <filesystem>
#include <memory>

#include "formats/model_file.h"
#include "tts/speech_model.h"

namespace myna {

// A Piper voice, from its weights in `onnx` and its settings in the same path with ".json" added. `precision` is that
// of the flow and the generator; Precision::int16 suits them. What decides the durations is always in float32.
std::unique_ptr<SpeechModel> load_piper(Ops& ops, const ModelFile& file, const std::filesystem::path& onnx,
                                        Precision precision);

}  // namespace myna
