#include "tts/presets.h"

#include <algorithm>

#include "tts/kokoro/network.h"
#include "tts/kokoro/voices.h"
#include "tts/piper/voice_config.h"
#include "tts/qwen/checkpoint.h"
#include "tts/qwen/config.h"

namespace myna {

std::vector<std::string> presets_at(const std::filesystem::path& path) {
  std::vector<std::string> names;
  const bool is_onnx = path.extension() == ".onnx";
  if (is_onnx ? kokoro::is_kokoro(open_model_file(path)) : exists(path / "onnx/model.onnx")) {
    names = {kokoro::published_voices().begin(), kokoro::published_voices().end()};
    for (const auto& [name, file] : kokoro::voices_beside(path)) {
      if (std::ranges::count(names, name) == 0) names.push_back(name);
    }
  } else if (is_onnx) {
    const piper::VoiceConfig config = piper::read_voice_config(path.string() + ".json");
    for (const auto& [name, id] : config.speakers) names.push_back(name);
    if (names.size() == 1) names.clear();  // It is simply the voice.
  } else {
    const QwenTtsConfig config = read_qwen_tts_config(QwenCheckpoint::open_model(path));
    for (const auto& [name, preset] : config.presets) names.push_back(name);
  }
  return names;
}

}  // namespace myna
