#include "llm/embedding/bert_conversion.h"

#include <utility>

#include "llm/embedding/bert.h"
#include "llm/embedding/embedder.h"
#include "llm/embedding/recipe.h"
#include "llm/models/gguf_builder.h"

namespace myna {

ConvertedModel convert_bert(Ops& ops, const Checkpoint& checkpoint) {
  const Embedder embedder(ops, checkpoint.folder, Precision::f32);
  const ModelSettings& settings = checkpoint.settings;
  GgufBuilder gguf(checkpoint, Bert::gguf_name);
  gguf.set_architecture("bert");
  const int heads = settings.count(keys::kHeads);
  const auto positions = static_cast<int>(gguf.tensors.at("position_embd.weight").rows());
  gguf.set_sizes({.layers = settings.count(keys::kLayers),
                  .width = embedder.dimensions(),
                  .heads = heads,
                  .key_heads = heads,
                  .head_size = embedder.dimensions() / heads,
                  .context = positions,
                  .epsilon = Bert::epsilon(settings)},
                 Bert::kEpsilon);
  gguf.set(keys::kMlpWidth, GgufValue::count(settings.count(keys::kMlpWidth)));
  gguf.set({.gguf = "attention.causal"}, GgufValue::flag(false));
  gguf.metadata["tokenizer.ggml.token_type_count"] = GgufValue::count(gguf.tensors.at("token_types.weight").rows());
  gguf.require_implied(read_activation(settings, {"hidden_act"}, Activation::gelu_erf) == Activation::gelu_erf,
                       "hidden_act");

  EmbeddingRecipe::read(checkpoint, checkpoint.read_tokenizer()).describe(embedder.is_reranker(), gguf);
  if (!embedder.is_reranker())
    std::erase_if(gguf.tensors, [](const auto& item) { return item.first.starts_with("cls."); });
  return std::move(gguf).finish();
}

}  // namespace myna
