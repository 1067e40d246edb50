#pragma once

#include <array>
#include <string>

#include "support/model_writers.h"

// The least that a model's files must hold for the hub to download them.
namespace myna::test {

inline StoredTensor stub_tensor() {
  static constexpr std::array<float, 64> kValues{};
  return stored_floats(kValues, {2, 32});
}

inline Metadata stub_metadata(const std::string& architecture) {
  return {{"general.architecture", architecture},
          {"tokenizer.ggml.model", "gpt2"},
          {"tokenizer.ggml.pre", "gpt-2"},
          {"tokenizer.ggml.tokens", std::vector<std::string>{"a", "aa"}},
          {"tokenizer.ggml.merges", std::vector<std::string>{"a a"}}};
}

// `name` only tells files apart, since equal files share a blob in the cache.
inline std::string stub_gguf(const std::string& architecture, const std::string& name = "") {
  Metadata metadata = stub_metadata(architecture);
  metadata["general.name"] = name;
  return gguf_file(metadata, {{"token_embd.weight", stub_tensor()}});
}

inline std::string stub_safetensors(const std::string& tensor_name) {
  return safetensors_file({{tensor_name, stub_tensor()}});
}

inline std::string stub_config(const std::string& type) { return fmt::format(R"({{"model_type": "{}"}})", type); }

inline constexpr const char* kStubTokenizer =
    R"({"model": {"type": "BPE", "vocab": {"a": 0}, "merges": []}, "pre_tokenizer": {"type": "ByteLevel"}})";

inline std::string stub_piper_config(const std::string& phoneme_type = "espeak") {
  return fmt::format(R"({{"phoneme_type": "{}", "audio": {{"sample_rate": 22050}}, "espeak": {{"voice": "en"}},
                          "phoneme_id_map": {{"^": [1], "_": [0], "$": [2]}}}})",
                     phoneme_type);
}

}  // namespace myna::test
