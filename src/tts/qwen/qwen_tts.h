#pragma once

#include <filesystem>
#include <memory>

#include "tts/speech_model.h"

namespace myna {

// `path` is a Qwen3-TTS folder, or a model's GGUF file with the codec's beside it.
// Int8 and int4 apply to the talker and the code predictor, and put the codec's decoder in int16.
std::unique_ptr<SpeechModel> load_qwen_tts(Ops& ops, const std::filesystem::path& path, Precision precision);

}  // namespace myna
