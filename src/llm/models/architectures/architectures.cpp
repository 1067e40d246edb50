#include "llm/models/architectures/architectures.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "core/error.h"
#include "formats/excerpt.h"
#include "llm/embedding/text_encoder.h"

namespace myna {

Architecture find_architecture(const Checkpoint& checkpoint) {
  std::vector<std::string_view> known;
  for (const auto describe :
       {cohere2_architecture,   deepseek2_architecture, deepseek3_architecture, exaone4_architecture,
        gemma2_architecture,    gemma3_architecture,    gemma4_architecture,    glm4_architecture,
        glm4_lite_architecture, glm5_architecture,      gpt2_architecture,      gpt_oss_architecture,
        granite_architecture,   lfm2_architecture,      llama_architecture,     llama4_architecture,
        mamba_architecture,     mamba2_architecture,    mistral_architecture,   mistral3_architecture,
        mixtral_architecture,   phi3_architecture,      qwen_architecture,      qwen35_architecture,
        rwkv7_architecture}) {
    Architecture architecture = describe();
    if (std::ranges::count(architecture.names, checkpoint.architecture) > 0) return architecture;
    known.insert(known.end(), architecture.names.begin(), architecture.names.end());
  }
  require(!is_bidirectional(checkpoint), "{} is an embedding model, expected one that generates text",
          checkpoint.file.name);
  fail("{} has the architecture {}, expected one of {}", checkpoint.file.name, excerpt(checkpoint.architecture),
       fmt::join(known, ", "));
}

std::string tensor_name(const Checkpoint& checkpoint, const Architecture& architecture, const std::string& stored) {
  return checkpoint.is_gguf() ? stored : gguf_tensor_name(stored, architecture.tensor_names);
}

NetworkSource model_source(Ops& ops, const Checkpoint& checkpoint, const Architecture& architecture,
                           Precision precision) {
  const auto rename = [&](const std::string& stored) { return tensor_name(checkpoint, architecture, stored); };
  return {.ops = ops,
          .architecture = checkpoint.architecture,
          .settings = checkpoint.settings.assuming(architecture.defaults),
          .weights = Weights(ops, checkpoint.file, precision, rename)};
}

}  // namespace myna
