#include "runtime/jobs/embedding.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "runtime/jobs/refusal.h"
#include "runtime/loaded_models.h"

namespace myna {
namespace {

// Result is Embedding or Relevance.
template <class Result>
class TextsJob : public Producer<std::vector<Result>> {
 public:
  bool done() const final { return delivered_ == count_; }

 protected:
  explicit TextsJob(std::size_t count) : count_(count) {}

  std::size_t delivered() const { return delivered_; }

  void deliver(std::vector<Result> results) {
    for (const Result& result : results) {
      ++delivered_;
      if (!result.truncated) continue;
      this->warn(fmt::format("text {} of {} was cut to the model's {} tokens", delivered_, count_, result.tokens));
    }
    if (!results.empty()) this->yield(std::move(results));
  }

 private:
  std::size_t count_, delivered_ = 0;
};

class EmbeddingJob final : public TextsJob<Embedding> {
 public:
  EmbeddingJob(std::shared_ptr<LoadedEmbedder> model, std::vector<EmbeddingInput> texts)
      : TextsJob(texts.size()), model_(std::move(model)), order_(std::make_shared<EmbeddingBatch::Order>()) {
    order_->texts = std::move(texts);
  }

  bool step() override {
    if (!std::exchange(is_ordered_, true)) model_->batch.add(order_);
    deliver(std::exchange(order_->embeddings, {}));
    return false;  // The work is the batch's.
  }

  Batch* batch() override { return &model_->batch; }

 private:
  std::shared_ptr<LoadedEmbedder> model_;
  std::shared_ptr<EmbeddingBatch::Order> order_;
  bool is_ordered_ = false;
};

// One query's documents fill a step by themselves, so it shares no batch.
class RerankingJob final : public TextsJob<Relevance> {
 public:
  RerankingJob(std::shared_ptr<LoadedEmbedder> model, std::string query, std::vector<std::string> documents)
      : TextsJob(documents.size()),
        model_(std::move(model)),
        query_(std::move(query)),
        documents_(std::move(documents)) {}

  bool step() override {
    const auto left = std::span(documents_).subspan(delivered());
    deliver(model_->model.rerank(query_, first_texts(left, EmbeddingBatch::kBytesPerStep, query_.size())));
    return true;
  }

 private:
  std::shared_ptr<LoadedEmbedder> model_;
  std::string query_;
  std::vector<std::string> documents_;
};

}  // namespace

Task<std::vector<Embedding>> start_embedding(Scheduler& scheduler, std::shared_ptr<LoadedEmbedder> model,
                                             std::vector<std::string> texts) {
  std::vector<EmbeddingInput> inputs(std::move_iterator(texts.begin()), std::move_iterator(texts.end()));
  return start_embedding(scheduler, std::move(model), std::move(inputs));
}

Task<std::vector<Embedding>> start_embedding(Scheduler& scheduler, std::shared_ptr<LoadedEmbedder> model,
                                             std::vector<EmbeddingInput> inputs) {
  // One bad input would fail all the others of its batch.
  const int size = model->model.tokenizer().size();
  for (const EmbeddingInput& input : inputs) {
    const auto* tokens = std::get_if<std::vector<int>>(&input);
    if (tokens != nullptr && (tokens->empty() || std::ranges::min(*tokens) < 0 || std::ranges::max(*tokens) >= size))
      throw Refusal(fmt::format("expected one or more token ids below {}", size));
  }
  if (model->model.is_reranker()) throw Refusal(fmt::format("{} is a reranker, which needs a query", model->name));
  return {scheduler, std::make_unique<EmbeddingJob>(std::move(model), std::move(inputs))};
}

Task<std::vector<Relevance>> start_reranking(Scheduler& scheduler, std::shared_ptr<LoadedEmbedder> model,
                                             std::string query, std::vector<std::string> documents) {
  if (!model->model.is_reranker()) {
    throw Refusal(fmt::format("expected a reranker for a query, but {} makes vectors", model->name));
  }
  return {scheduler, std::make_unique<RerankingJob>(std::move(model), std::move(query), std::move(documents))};
}

}  // namespace myna
