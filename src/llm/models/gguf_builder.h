#pragma once

#include <filesystem>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "formats/converted_model.h"
#include "llm/models/checkpoint.h"
#include "llm/models/network_builder.h"

namespace myna {

// The GGUF file that a Hugging Face folder becomes. The loader has accepted the folder, so its shapes are sound.
class GgufBuilder {
 public:
  // Starts with the tokenizer, and with the tensors under the names that `rename` gives, less dimensions of size 1.
  GgufBuilder(const Checkpoint& checkpoint, const Weights::Rename& rename);

  void set_architecture(std::string_view name);  // Before any setting.
  void set(SettingKey key, GgufValue value);     // Under the architecture's name.

  // Of the layers that guess further tokens, it keeps only the first, and only if that is a head under GGUF's names.
  void set_sizes(const ModelSizes& sizes, SettingKey epsilon = keys::kRmsEpsilon);

  // The sizes, the MLP and RoPE of an architecture that NetworkBuilder serves as it is.
  void set_decoder(const NetworkSource& source, std::string_view architecture,
                   Activation activation = Activation::silu);

  // Loading raises the context to what YaRN stretches it to, whatever its own key says.
  void note_stretched_context(int context) { stretched_context_ = context; }

  void set_windows(std::span<const int> windows);  // Says which layers have one.

  // For a hybrid. llama.cpp knows its recurrent layers by their having no key heads.
  void set_key_heads_by_layer(const ModelSizes& sizes);

  // For a sliding window that GGUF has no key for. Up to its length, it makes no difference.
  void limit_context(int window);
  void set_window_that_llama_cpp_ignores(int window);
  void warn_that_llama_cpp_ignores(std::string_view what);

  // Refuses a setting that GGUF has no key for, unless it has the value that GGUF implies.
  void require_implied(bool is_implied, std::string_view setting) const;
  void require_activation(const ModelSettings& settings, Activation implied) const;

  int blocks() const { return blocks_; }  // The layers and the head, once the sizes are set.

  void add(SourceTensor tensor);
  ConvertedModel finish() &&;

  std::map<std::string, SourceTensor> tensors;
  GgufMetadata metadata;
  std::vector<std::string> warnings;

 private:
  const Checkpoint& checkpoint_;
  std::string architecture_;
  int blocks_ = 0;
  int context_ = 0, stretched_context_ = 0;
};

// The scale of a norm that adds 1 to it, as GGUF holds it.
inline SourceTensor counted_from_one(const SourceTensor& scale) {
  return changed_values(scale, [](float value) { return value + 1; });
}

}  // namespace myna
