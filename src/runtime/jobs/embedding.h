#pragma once

#include <memory>
#include <string>
#include <vector>

#include "llm/embedding/embedder.h"
#include "runtime/runtime.h"
#include "runtime/task.h"

// Each task has one result, in the order of the texts.
namespace myna {

Task<std::vector<Embedding>> start_embedding(Scheduler& scheduler, std::shared_ptr<LoadedEmbedder> model,
                                             std::vector<std::string> texts);

Task<std::vector<Relevance>> start_reranking(Scheduler& scheduler, std::shared_ptr<LoadedEmbedder> model,
                                             std::string query, std::vector<std::string> documents);

}  // namespace myna
