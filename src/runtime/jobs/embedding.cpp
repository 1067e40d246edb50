#include "runtime/jobs/embedding.h"

#include <algorithm>
#include <utility>

#include "runtime/loaded_models.h"

namespace myna {
namespace {

class EmbeddingJob final : public Producer<std::vector<Embedding>> {
 public:
  EmbeddingJob(std::shared_ptr<LoadedEmbedder> model, std::vector<std::string> texts)
      : model_(std::move(model)), order_(std::make_shared<EmbeddingBatch::Order>()) {
    order_->texts = std::move(texts);
  }

  bool step() override {
    if (!std::exchange(is_ordered_, true)) model_->batch.add(order_);
    is_done_ = order_->embeddings.size() == order_->texts.size();
    if (is_done_) output()->push(std::move(order_->embeddings));
    return false;  // The work is the batch's.
  }

  bool done() const override { return is_done_; }
  Batch* batch() override { return &model_->batch; }

 private:
  std::shared_ptr<LoadedEmbedder> model_;
  std::shared_ptr<EmbeddingBatch::Order> order_;
  bool is_ordered_ = false;
  bool is_done_ = false;
};

// One query's documents fill a step by themselves, so it shares no batch.
class RerankingJob final : public Producer<std::vector<Relevance>> {
 public:
  RerankingJob(std::shared_ptr<LoadedEmbedder> model, std::string query, std::vector<std::string> documents)
      : model_(std::move(model)), query_(std::move(query)), documents_(std::move(documents)) {}

  bool step() override {
    const auto next =
        first_texts(std::span(documents_).subspan(scores_.size()), EmbeddingBatch::kBytesPerStep, query_.size());
    std::ranges::copy(model_->model.rerank(query_, next), std::back_inserter(scores_));
    if (done()) output()->push(scores_);
    return true;
  }

  bool done() const override { return scores_.size() == documents_.size(); }

 private:
  std::shared_ptr<LoadedEmbedder> model_;
  std::string query_;
  std::vector<std::string> documents_;
  std::vector<Relevance> scores_;
};

}  // namespace

Task<std::vector<Embedding>> start_embedding(Scheduler& scheduler, std::shared_ptr<LoadedEmbedder> model,
                                             std::vector<std::string> texts) {
  return {scheduler, std::make_unique<EmbeddingJob>(std::move(model), std::move(texts))};
}

Task<std::vector<Relevance>> start_reranking(Scheduler& scheduler, std::shared_ptr<LoadedEmbedder> model,
                                             std::string query, std::vector<std::string> documents) {
  return {scheduler, std::make_unique<RerankingJob>(std::move(model), std::move(query), std::move(documents))};
}

}  // namespace myna
