#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "llm/embedding/embedder.h"
#include "runtime/scheduler.h"

namespace myna {

// Embeds the texts of several jobs in one pass of the network.
class EmbeddingBatch final : public Batch {
 public:
  static constexpr std::size_t kBytesPerStep = 4096;  // About a thousand tokens.

  struct Order {
    std::vector<EmbeddingInput> texts;
    std::size_t embedded = 0;           // How many of the texts are done.
    std::vector<Embedding> embeddings;  // Those that its job has not yet taken.
  };

  explicit EmbeddingBatch(const Embedder& model) : model_(model) {}

  void add(const std::shared_ptr<Order>& order) { orders_.push_back(order); }  // Dropping the order cancels it.
  bool step() override;

 private:
  const Embedder& model_;
  std::vector<std::weak_ptr<Order>> orders_;
};

inline std::size_t bytes_of(const std::string& text) { return text.size(); }
std::size_t bytes_of(const EmbeddingInput& input);  // Of tokens, about as many as their text would have.

// As many texts as make about `bytes`, with `extra` bytes added to each. At least one, if there are any.
template <class Text>
std::span<Text> first_texts(std::span<Text> texts, std::size_t bytes, std::size_t extra = 0) {
  constexpr std::size_t kMarkerBytes = 8;  // Even an empty text has two tokens.
  std::size_t count = 0;
  for (std::size_t used = 0; count < texts.size() && (count == 0 || used < bytes); ++count) {
    used += bytes_of(texts[count]) + extra + kMarkerBytes;
  }
  return texts.first(count);
}

}  // namespace myna
