#pragma once

#include <string_view>
#include <vector>

#include "llm/models/network_builder.h"

namespace myna {

struct Architecture {
  std::vector<std::string_view> names;  // GGUF's general.architecture, and config.json's model_type.
  LanguageNetwork (*build)(const ModelSource& source) = nullptr;
  std::vector<Replacement> tensor_names;  // From transformers' to GGUF's, where the common rules do not serve.
  Metadata defaults;                      // What transformers assumes when config.json is silent.
};

// Each has a file in this folder, and is listed in language_model.cpp.
Architecture gemma3_architecture();
Architecture gpt2_architecture();
Architecture llama_architecture();
Architecture mistral_architecture();
Architecture phi3_architecture();
Architecture qwen_architecture();
Architecture qwen35_architecture();

}  // namespace myna
