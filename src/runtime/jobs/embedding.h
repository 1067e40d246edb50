#pragma once

#include <memory>
#include <string>
#include <vector>

#include "llm/embedding/embedder.h"
#include "runtime/task.h"

// Each task gives its results a few at a time, in the order of the texts, and warns of each text that had to be cut.
// A model of the other kind is a Refusal.
namespace myna {

struct LoadedEmbedder;

Task<std::vector<Embedding>> start_embedding(Scheduler& scheduler, std::shared_ptr<LoadedEmbedder> model,
                                             std::vector<std::string> texts);
Task<std::vector<Embedding>> start_embedding(Scheduler& scheduler, std::shared_ptr<LoadedEmbedder> model,
                                             std::vector<EmbeddingInput> inputs);

Task<std::vector<Relevance>> start_reranking(Scheduler& scheduler, std::shared_ptr<LoadedEmbedder> model,
                                             std::string query, std::vector<std::string> documents);

}  // namespace myna
