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

  std::vector<std::string> texts;
  std::vector<Order*> owners;
  for (const auto& order : open) {
    const auto left = std::span(order->texts).subspan(order->embedded);
    for (const std::string& text : first_texts(left, kBytesPerStep / open.size())) {
      texts.push_back(text);
      owners.push_back(order.get());
      ++order->embedded;
    }
  }
  std::vector<Embedding> embeddings = model_.embed(texts);
  for (std::size_t i = 0; i < owners.size(); ++i) owners[i]->embeddings.push_back(std::move(embeddings[i]));
  return !open.empty();
}

std::span<const std::string> first_texts(std::span<const std::string> texts, std::size_t bytes, std::size_t extra) {
  constexpr std::size_t kMarkerBytes = 8;  // Even an empty text has two tokens.
  std::size_t count = 0;
  for (std::size_t used = 0; count < texts.size() && (count == 0 || used < bytes); ++count) {
    used += texts[count].size() + extra + kMarkerBytes;
  }
  return texts.first(count);
}

}  // namespace myna
