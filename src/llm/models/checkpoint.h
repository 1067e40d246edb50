#pragma once

#include <filesystem>
#include <span>
#include <string>

#include "formats/model_settings.h"
#include "nn/weights.h"
#include "text/tokenizer/tokenizer.h"

namespace myna {

// A GGUF file, or a Hugging Face folder. Of a multimodal model, the settings are those of the text part.
struct Checkpoint {
  static Checkpoint open(const std::filesystem::path& path);
  static Checkpoint of(ModelFile file, const std::filesystem::path& path);  // `file` may be only a header.

  bool is_gguf() const { return settings.is_gguf(); }
  Tokenizer read_tokenizer() const;

  ModelFile file;
  std::filesystem::path folder;  // Empty for GGUF.
  std::string architecture;
  ModelSettings settings;
};

// Language models ask for tensors by GGUF's names. This gives the one for a name of transformers', or nothing for a
// tensor outside the text model. An architecture's own replacements come before the common ones.
std::string gguf_tensor_name(const std::string& name, std::span<const Replacement> own);

void require_head_size(std::string_view file, int head_size);  // One that attention can use.

float read_soft_cap(const ModelSettings& settings, SettingKey key);  // 0 if there is none.

// An activation function by transformers' name, or `usual` if the setting is absent.
Activation read_activation(const ModelSettings& settings, SettingKey key, Activation usual);

}  // namespace myna
