#include "llm/embedding/embedder.h"

#include <algorithm>
#include <functional>

#include "core/error.h"
#include "core/thread_pool.h"
#include "llm/embedding/recipe.h"
#include "llm/embedding/text_encoder.h"

namespace myna {
namespace {

// Enough rows for products to run at full speed, and few enough for their results to stay in the cache.
constexpr int kBatchTokens = 1024;

// Gives `run` each batch of the `count` inputs that `encode` makes, in order. Several threads
// call `encode` at once.
void run_batches(Ops& ops, std::size_t count, const std::function<EncodedPair(int)>& encode,
                 const std::function<void(const TokenBatch&)>& run) {
  std::vector<EncodedPair> inputs(count);
  ThreadPool(ops.device().host_threads).for_each(static_cast<int>(count), [&](int index, int /*thread*/) {
    inputs[index] = encode(index);
  });
  for (auto input = inputs.begin(); input != inputs.end();) {
    TokenBatch batch;
    for (; input != inputs.end() && batch.ids.size() < kBatchTokens; ++input) {
      batch.ids.insert(batch.ids.end(), input->ids.begin(), input->ids.end());
      batch.types.insert(batch.types.end(), input->types.begin(), input->types.end());
      batch.lengths.push_back(static_cast<int>(input->ids.size()));
    }
    const ScratchScope scratch(ops);
    run(batch);
  }
}

bool adds_end_marker(const Tokenizer& tokenizer) {
  const std::vector<int> markers = tokenizer.encode("", {.add_special = true});
  return !markers.empty() && tokenizer.encode("a", {.add_special = true}).back() == markers.back();
}

WantedTokens tokens_to_pool(Pooling pooling) {
  if (pooling == Pooling::first) return WantedTokens::first_of_each_text;
  return pooling == Pooling::last ? WantedTokens::last_of_each_text : WantedTokens::all;
}

}  // namespace

struct Embedder::Model {
  Model(Ops& ops, const Checkpoint& checkpoint, Precision precision, ModelRole role)
      : network(load_text_encoder(ops, checkpoint, precision, role)),
        file(checkpoint.file.name),
        tokenizer(checkpoint.read_tokenizer()),
        recipe(EmbeddingRecipe::read(checkpoint, tokenizer)),
        marks_end(adds_end_marker(tokenizer)) {}

  std::unique_ptr<TextEncoder> network;
  std::string file;
  Tokenizer tokenizer;
  EmbeddingRecipe recipe;
  bool marks_end;
};

Embedder::Embedder(Ops& ops, const std::filesystem::path& path, Precision precision, const RecipeChanges& changes,
                   ModelRole role)
    : ops_(&ops) {
  const Checkpoint checkpoint = Checkpoint::open(path);
  const auto model = std::make_shared<Model>(ops, checkpoint, precision, encoder_role(checkpoint).value_or(role));
  model->recipe.pooling = changes.pooling.value_or(model->recipe.pooling);
  model->recipe.normalize = changes.normalize.value_or(model->recipe.normalize);
  model_ = model;

  const Tokenizer& tokenizer = model_->tokenizer;
  require(tokenizer.size() <= model_->network->vocabulary_size(),
          "{}: the tokenizer has {} tokens, but the embedding only {}", model_->file, tokenizer.size(),
          model_->network->vocabulary_size());
  require(!is_bidirectional(checkpoint) || (tokenizer.encode("", {.add_special = true}).size() == 2 &&
                                            tokenizer.encode_pair("", "", 8).ids.size() > 2),
          "{}: expected a tokenizer that marks the start and the end of a text", model_->file);
  require(max_tokens() >= 8, "{} reads at most {} tokens, expected at least 8", model_->file, max_tokens());
}

bool Embedder::is_reranker() const { return model_->network->has_classifier(); }
const Tokenizer& Embedder::tokenizer() const { return model_->tokenizer; }
int Embedder::dimensions() const { return model_->network->width(); }
int Embedder::max_tokens() const { return std::min(model_->recipe.max_tokens, model_->network->max_tokens()); }

std::vector<Embedding> Embedder::embed(std::span<const std::string> texts) const {
  return embed_inputs(std::vector<EmbeddingInput>(texts.begin(), texts.end()));
}

std::vector<Embedding> Embedder::embed_inputs(std::span<const EmbeddingInput> inputs) const {
  require(!is_reranker(), "{} is a reranker, expected an embedding model", model_->file);
  std::vector<Embedding> results(inputs.size());
  const auto encode = [&](int index) {
    const auto* text = std::get_if<std::string>(&inputs[index]);
    std::vector<int> ids =
        text != nullptr ? tokenizer().encode(*text, {.add_special = true}) : std::get<std::vector<int>>(inputs[index]);
    results[index].truncated = std::ssize(ids) > max_tokens();
    const int marker = model_->marks_end ? 1 : 0;  // It stays.
    if (results[index].truncated) ids.erase(ids.begin() + max_tokens() - marker, ids.end() - marker);
    if (ids.empty()) ids.push_back(tokenizer().eos().value_or(0));  // A model without markers still needs a token.
    results[index].tokens = static_cast<int>(ids.size());
    return EncodedPair{ids, std::vector<int>(ids.size())};
  };
  const WantedTokens wanted = tokens_to_pool(model_->recipe.pooling);
  auto result = results.begin();
  const auto pool = [&](const TokenBatch& batch) {
    const std::vector<float> values = ops_->download(model_->network->hidden_states(*ops_, batch, wanted));
    std::span<const float> rest = values;
    for (const std::size_t length : batch.lengths) {
      const std::size_t size = (wanted == WantedTokens::all ? length : 1) * dimensions();
      result++->values = model_->recipe.pool(rest.first(size), dimensions());
      rest = rest.subspan(size);
    }
  };
  run_batches(*ops_, inputs.size(), encode, pool);
  return results;
}

std::vector<Relevance> Embedder::rerank(std::string_view query, std::span<const std::string> documents) const {
  require(is_reranker(), "{} is an embedding model, expected a reranker", model_->file);
  std::vector<Relevance> results(documents.size());
  const auto encode = [&](int index) {
    EncodedPair pair = model_->network->encode_pair(tokenizer(), query, documents[index], max_tokens() + 1);
    results[index].truncated = std::ssize(pair.ids) > max_tokens();
    if (results[index].truncated)
      pair = model_->network->encode_pair(tokenizer(), query, documents[index], max_tokens());
    results[index].tokens = static_cast<int>(pair.ids.size());
    return pair;
  };
  auto result = results.begin();
  const auto classify = [&](const TokenBatch& batch) {
    for (const float score : ops_->download(model_->network->scores(*ops_, batch))) result++->score = score;
  };
  run_batches(*ops_, documents.size(), encode, classify);
  return results;
}

}  // namespace myna
