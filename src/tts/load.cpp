#include "tts/load.h"

#include "core/error.h"
#include "tts/piper/piper.h"
#include "tts/qwen/qwen_tts.h"

namespace myna {

std::unique_ptr<SpeechModel> load_speech_model(Ops& ops, const std::filesystem::path& path, Precision precision) {
  std::filesystem::path onnx = path;
  if (onnx.extension() == ".json" && onnx.stem().extension() == ".onnx") onnx.replace_extension();
  if (onnx.extension() == ".onnx") {
    const bool is_coarse = precision == Precision::int8 || precision == Precision::int4;  // That can be heard.
    return load_piper(ops, onnx, is_coarse ? Precision::int16 : precision);
  }
  require(path.extension() != ".bin", "{}: expected a Piper voice (.onnx), or Qwen3-TTS as a folder or a GGUF file",
          path.string());
  return load_qwen_tts(ops, path, precision);
}

}  // namespace myna
