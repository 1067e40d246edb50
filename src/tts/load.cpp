#include "tts/load.h"

#include "core/error.h"
#include "tts/kokoro/kokoro.h"
#include "tts/kokoro/network.h"
#include "tts/piper/piper.h"
#include "tts/qwen/qwen_tts.h"

namespace myna {

std::unique_ptr<SpeechModel> load_speech_model(Ops& ops, const std::filesystem::path& path, Precision precision) {
  std::filesystem::path onnx = path;
  if (onnx.extension() == ".json" && onnx.stem().extension() == ".onnx") onnx.replace_extension();
  if (std::error_code absent; exists(path / "onnx/model.onnx", absent)) onnx = path / "onnx/model.onnx";
  if (onnx.extension() == ".onnx") {
    const bool is_coarse = precision == Precision::int8 || precision == Precision::int4;  // That can be heard.
    const ModelFile file = open_model_file(onnx);
    const auto load = kokoro::is_kokoro(file) ? load_kokoro : load_piper;
    return load(ops, file, onnx, is_coarse ? Precision::int16 : precision);
  }
  require(path.extension() != ".bin",
          "{}: expected a Piper voice or Kokoro (.onnx), or Qwen3-TTS as a folder or a GGUF file", path.string());
  return load_qwen_tts(ops, path, precision);
}

}  // namespace myna
