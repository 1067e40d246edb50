#pragma once

#include <filesystem>
#include <string>

#include "core/error.h"
#include "support/files.h"
#include "support/formula_tensors.h"
#include "support/hub_cache.h"
#include "support/onnx_writer.h"
#include "support/recorded.h"

namespace myna::test {

inline const nlohmann::json& kokoro_record() { return recorded("kokoro.json"); }

// It does not exist unless the model is in the cache.
inline std::filesystem::path trained_kokoro() {
  try {
    return pulled_model("onnx-community/Kokoro-82M-v1.0-ONNX") / "onnx/model.onnx";
  } catch (const Error&) {
    return "Kokoro in the model cache";
  }
}

inline std::filesystem::path trained_kokoro_voice(const std::string& name) {
  return shared_path("models/kokoro-" + name + ".bin");
}

// The recorded narrow network, whose weights come from a formula.
inline std::string tiny_kokoro_file(const nlohmann::json& recipes = kokoro_record()["tiny"]["tensors"]) {
  std::string graph;
  const FormulaTensors weights(recipes);
  for (const auto& [name, tensor] : weights.tensors) graph += onnx::initializer(name, tensor);
  return onnx::file(graph);
}

}  // namespace myna::test
