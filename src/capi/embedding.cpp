#include "runtime/jobs/embedding.h"

#include "capi/callbacks.h"
#include "capi/model.h"

namespace myna::capi {
namespace {

// Gives `store` each text's index and result.
template <class Result, class Store>
void await_all(Task<std::vector<Result>> task, std::size_t count, Callbacks callbacks, const Store& store) {
  for (std::size_t done = 0; !task.ended(); callbacks.check()) {
    const auto results = task.take(kLongestWait, [&](std::string_view line) { callbacks.warn(line); });
    if (!results) continue;
    for (const Result& result : *results) store(done++, result);
    callbacks.progress("embed", static_cast<double>(done) / static_cast<double>(count));
  }
}

}  // namespace
}  // namespace myna::capi

using namespace myna;
using namespace myna::capi;

myna_status myna_embed(myna_model* model, const char* const* texts, size_t count, const myna_callbacks* callbacks,
                       float* vectors) {
  return guarded([&] {
    const auto loaded = loaded_as<LoadedEmbedder>(model, "an embedding model");
    const std::size_t width = model->info.dimensions;
    const std::span<float> values = array_of(vectors, count * width, "floats for the vectors");
    await_all(
        start_embedding(*model->scheduler, loaded, texts_of(texts, count, "texts")), count, Callbacks(callbacks),
        [&](std::size_t i, const Embedding& embedding) { std::ranges::copy(embedding.values, &values[i * width]); });
  });
}

myna_status myna_rerank(myna_model* model, const char* query, const char* const* documents, size_t count,
                        const myna_callbacks* callbacks, float* scores) {
  return guarded([&] {
    const auto loaded = loaded_as<LoadedEmbedder>(model, "a reranker");
    const std::string asked = required_text(query, "a query");
    const std::span<float> values = array_of(scores, count, "floats for the scores");
    await_all(start_reranking(*model->scheduler, loaded, asked, texts_of(documents, count, "documents")), count,
              Callbacks(callbacks), [&](std::size_t i, const Relevance& relevance) { values[i] = relevance.score; });
  });
}
