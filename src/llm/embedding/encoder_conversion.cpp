#include "llm/embedding/encoder_conversion.h"

#include <utility>

#include "core/error.h"
#include "llm/embedding/bert.h"
#include "llm/embedding/embedder.h"
#include "llm/embedding/modern_bert.h"
#include "llm/embedding/recipe.h"
#include "llm/models/gguf_builder.h"

namespace myna {
namespace {

// GGUF has RoBERTa as a BERT, without the positions that it never uses.
void describe_bert(const Checkpoint& checkpoint, GgufBuilder& gguf) {
  SourceTensor& positions = gguf.tensors.at("position_embd.weight");
  if (const int first = Bert::first_position(checkpoint); first > 0)
    positions = picked_rows(positions, {positions.rows() - first, positions.columns()},
                            [first](int row) { return first + row; });
  gguf.set(keys::kContext, GgufValue::count(positions.rows()));
  gguf.metadata["tokenizer.ggml.token_type_count"] = GgufValue::count(gguf.tensors.at("token_types.weight").rows());
  gguf.require_implied(
      read_activation(checkpoint.settings, {"hidden_act"}, Activation::gelu_erf) == Activation::gelu_erf, "hidden_act");
}

}  // namespace

ConvertedModel convert_encoder(Ops& ops, const Checkpoint& checkpoint) {
  const ModelSettings& settings = checkpoint.settings;
  require(checkpoint.architecture != "mpnet", "{}: GGUF has no architecture for MPNet", settings.file());
  const Embedder embedder(ops, checkpoint.folder, Precision::f32);
  GgufBuilder gguf(checkpoint, encoder_tensor_names(checkpoint, ModelRole::embedding));
  const std::string_view architecture = Bert::runs(checkpoint) ? "bert" : "modern-bert";
  gguf.set_architecture(architecture);
  const int heads = settings.count(keys::kHeads);
  gguf.set_sizes({.layers = settings.count(keys::kLayers),
                  .width = embedder.dimensions(),
                  .heads = heads,
                  .key_heads = heads,
                  .head_size = embedder.dimensions() / heads,
                  .context = settings.count(keys::kContext, embedder.max_tokens()),
                  .epsilon = Bert::epsilon(settings)},
                 Bert::kEpsilon);
  gguf.set(keys::kMlpWidth, GgufValue::count(settings.count(keys::kMlpWidth)));
  gguf.set({.gguf = "attention.causal"}, GgufValue::flag(false));
  if (Bert::runs(checkpoint)) {
    describe_bert(checkpoint, gguf);
  } else {
    ModernBert::describe(settings, gguf);
  }

  const EmbeddingRecipe recipe = EmbeddingRecipe::read(checkpoint, embedder.tokenizer());
  gguf.metadata.merge(recipe.gguf_keys(architecture, embedder.is_reranker()));
  if (!embedder.is_reranker())
    std::erase_if(gguf.tensors, [](const auto& item) { return item.first.starts_with("cls."); });
  return std::move(gguf).finish();
}

void add_embedding_recipe(const Checkpoint& checkpoint, ConvertedModel& model) {
  const std::string& architecture = std::get<std::string>(model.metadata.at("general.architecture").value);
  model.metadata.merge(EmbeddingRecipe::read(checkpoint, checkpoint.read_tokenizer()).gguf_keys(architecture, false));
}

}  // namespace myna
