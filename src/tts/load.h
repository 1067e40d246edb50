#pragma once

#include <filesystem>
#include <memory>

#include "tts/speech_model.h"

namespace myna {

// `path` is a Piper voice (its .onnx file, with the .onnx.json beside it), Kokoro's .onnx file or folder, a Qwen3-TTS
// folder, or the talker's file of a pair of GGUF files.
std::unique_ptr<SpeechModel> load_speech_model(Ops& ops, const std::filesystem::path& path, Precision precision);

}  // namespace myna
