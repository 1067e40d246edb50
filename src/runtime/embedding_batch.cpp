#include "runtime/embedding_batch.h"

#include <algorithm>

namespace myna {

// Every order gets an equal share of a step, so that a short one does not wait for a long one.
bool EmbeddingBatch::step() {
  std::vector<std::shared_ptr<Order>> open;
  for (const auto& weak : orders_) {
    if (auto order = weak.lock(); order && order->embedded < order->texts.size()) open.push_back(order);
  }
  orders_.assign(open.begin(), open.end());

  std::vector<EmbeddingInput> texts;
  std::vector<Order*> owners;
  for (const auto& order : open) {
    const auto left = std::span(order->texts).subspan(order->embedded);
    for (const EmbeddingInput& text : first_texts(left, kBytesPerStep / open.size())) {
      texts.push_back(text);
      owners.push_back(order.get());
      ++order->embedded;
    }
  }
  std::vector<Embedding> embeddings = model_.embed_inputs(texts);
  for (std::size_t i = 0; i < owners.size(); ++i) owners[i]->embeddings.push_back(std::move(embeddings[i]));
  return !open.empty();
}

std::size_t bytes_of(const EmbeddingInput& input) {
  constexpr std::size_t kBytesPerToken = 4;
  const auto* tokens = std::get_if<std::vector<int>>(&input);
  return tokens != nullptr ? kBytesPerToken * tokens->size() : std::get<std::string>(input).size();
}

}  // namespace myna
