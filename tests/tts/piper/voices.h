#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "support/formula_tensors.h"
#include "support/hub_cache.h"
#include "support/onnx_writer.h"
#include "support/recorded.h"

namespace myna::test {

inline const nlohmann::json& piper_record() { return recorded("piper.json"); }

constexpr const char* kLjspeech = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx";

inline std::filesystem::path trained_voice(const std::string& name) {
  return pulled_model("rhasspy/piper-voices") / name;
}

// The recorded voice of three speakers, whose weights come from a formula.
inline std::string tiny_voice_file(const nlohmann::json& tiny = piper_record()["tiny"]) {
  std::string graph;
  const FormulaTensors weights(tiny["tensors"]);
  for (const auto& [name, tensor] : weights.tensors) graph += onnx::initializer(name, tensor);
  for (const auto& [layer, spacing] : tiny["spacings"].items()) {
    graph += onnx::node("Conv", {"x", layer + ".weight"}, "y",
                        onnx::attribute("strides", spacing[0]) + onnx::attribute("dilations", spacing[1]));
  }
  return onnx::file(graph);
}

}  // namespace myna::test
