#pragma once

#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "core/model_role.h"
#include "llm/embedding/pooling.h"
#include "ops/ops.h"
#include "text/tokenizer/tokenizer.h"

namespace myna {

// A text, or the model's own tokens, to which it adds no markers.
using EmbeddingInput = std::variant<std::string, std::vector<int>>;

struct Embedding {
  std::vector<float> values;
  int tokens = 0;          // That the model read, its own markers included.
  bool truncated = false;  // The text's end did not fit.
};

struct Relevance {
  float score = 0;  // A logit: the higher, the more relevant.
  int tokens = 0;
  bool truncated = false;
};

// A model that turns texts into vectors or, if it has a classifier, scores them against a query.
// Results are in the order of the texts.
class Embedder {
 public:
  // `path` is a GGUF file or a Hugging Face folder. `ops` outlives the embedder. The role matters only where the
  // model's files do not tell it.
  Embedder(Ops& ops, const std::filesystem::path& path, Precision precision, const RecipeChanges& changes = {},
           ModelRole role = ModelRole::embedding);

  bool is_reranker() const;
  const Tokenizer& tokenizer() const;
  int dimensions() const;
  int max_tokens() const;  // Of a text, or of a query and a document together.

  // Each is an error on the other kind of model.
  std::vector<Embedding> embed(std::span<const std::string> texts) const;
  std::vector<Embedding> embed_inputs(std::span<const EmbeddingInput> inputs) const;
  std::vector<Relevance> rerank(std::string_view query, std::span<const std::string> documents) const;

 private:
  struct Model;

  Ops* ops_;
  std::shared_ptr<const Model> model_;
};

}  // namespace myna
