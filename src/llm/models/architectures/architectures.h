#pragma once

#include <string_view>
#include <vector>

#include "llm/models/gguf_builder.h"
#include "llm/models/network_builder.h"

namespace myna {

struct Architecture {
  std::vector<std::string_view> names;  // GGUF's general.architecture, and config.json's model_type.
  LanguageNetwork (*build)(const NetworkSource& source) = nullptr;
  std::vector<Replacement> tensor_names;  // From transformers' to GGUF's, where the common rules do not serve.
  Metadata defaults;                      // What transformers assumes when config.json is silent.

  // For converting a folder: the first writes its settings, and the second, if any, gives a tensor GGUF's layout.
  void (*describe)(const NetworkSource& source, GgufBuilder& gguf) = nullptr;
  SourceTensor (*arrange)(const ModelSettings& settings, const SourceTensor& tensor) = nullptr;
};

Architecture find_architecture(const Checkpoint& checkpoint);  // One that Myna lacks is refused by name.
std::string tensor_name(const Checkpoint& checkpoint, const Architecture& architecture, const std::string& stored);
NetworkSource model_source(Ops& ops, const Checkpoint& checkpoint, const Architecture& architecture,
                           Precision precision);

// Each is defined in this folder, and is listed in architectures.cpp.
Architecture cohere2_architecture();
Architecture deepseek2_architecture();
Architecture deepseek3_architecture();
Architecture exaone4_architecture();
Architecture gemma2_architecture();
Architecture gemma3_architecture();
Architecture gemma4_architecture();
Architecture glm4_architecture();
Architecture glm4_lite_architecture();
Architecture glm5_architecture();
Architecture gpt2_architecture();
Architecture gpt_oss_architecture();
Architecture granite_architecture();
Architecture lfm2_architecture();
Architecture llama_architecture();
Architecture llama4_architecture();
Architecture mamba_architecture();
Architecture mamba2_architecture();
Architecture mistral_architecture();
Architecture mistral3_architecture();
Architecture mixtral_architecture();
Architecture phi3_architecture();
Architecture qwen_architecture();
Architecture qwen35_architecture();
Architecture rwkv7_architecture();

}  // namespace myna
