#include "runtime/jobs/embedding.h"

#include <algorithm>

#include "capi/callbacks.h"
#include "capi/model.h"

namespace myna::capi {
namespace {

// Gives `texts` to the model some steps' worth at a time, so that progress shows. `start` makes a task of a part, and
// `store` takes the result for one text. `extra` bytes go with each.
template <class Start, class Store>
void work_through(std::span<const std::string> texts, std::size_t extra, Callbacks callbacks, const Start& start,
                  const Store& store) {
  constexpr std::size_t kBytesPerPart = 8 * EmbeddingBatch::kBytesPerStep;
  for (std::size_t done = 0; done < texts.size();) {
    const std::span<const std::string> part = first_texts(texts.subspan(done), kBytesPerPart, extra);
    auto task = start(std::vector(part.begin(), part.end()));
    decltype(task.take(kLongestWait)) results;
    while (!results) {
      callbacks.check();
      results = task.take(kLongestWait);
    }
    for (const auto& result : *results) {
      if (result.truncated) {
        callbacks.warn(fmt::format("the text at index {} was cut to the model's {} tokens", done, result.tokens));
      }
      store(done++, result);
    }
    callbacks.progress("embed", static_cast<double>(done) / static_cast<double>(texts.size()));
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
    require_argument(!loaded->model.is_reranker(), "expected an embedding model, found a reranker");
    const std::size_t width = model->info.dimensions;
    const std::span<float> values = array_of(vectors, count * width, "floats for the vectors");
    work_through(
        texts_of(texts, count, "texts"), 0, Callbacks(callbacks),
        [&](std::vector<std::string> part) { return start_embedding(*model->scheduler, loaded, std::move(part)); },
        [&](std::size_t i, const Embedding& embedding) { std::ranges::copy(embedding.values, &values[i * width]); });
  });
}

myna_status myna_rerank(myna_model* model, const char* query, const char* const* documents, size_t count,
                        const myna_callbacks* callbacks, float* scores) {
  return guarded([&] {
    const auto loaded = loaded_as<LoadedEmbedder>(model, "a reranker");
    require_argument(loaded->model.is_reranker(), "expected a reranker, found an embedding model");
    const std::string asked = required_text(query, "a query");
    const std::span<float> values = array_of(scores, count, "floats for the scores");
    work_through(
        texts_of(documents, count, "documents"), asked.size(), Callbacks(callbacks),
        [&](std::vector<std::string> part) {
          return start_reranking(*model->scheduler, loaded, asked, std::move(part));
        },
        [&](std::size_t i, const Relevance& relevance) { values[i] = relevance.score; });
  });
}
