#include "quantize/evaluation/perplexity.h"

#include <algorithm>
#include <cmath>

#include "core/error.h"
#include "quantize/evaluation/predictions.h"

namespace myna {
namespace {

class Tally {
 public:
  void add(double value) {
    ++count_;
    sum_ += value;
    squares_ += value * value;
  }

  int count() const { return count_; }

  Estimate mean() const {
    const double mean = sum_ / count_;
    return {mean, std::sqrt(std::max(squares_ / count_ - mean * mean, 0.0) / std::max(count_ - 1, 1))};
  }

  Estimate exponential_of_mean() const {
    const Estimate exponent = mean();
    return {std::exp(exponent.mean), std::exp(exponent.mean) * exponent.error};
  }

 private:
  int count_ = 0;
  double sum_ = 0;
  double squares_ = 0;
};

// One model on its way through the text.
struct Reader {
  void read(Ops& ops, std::span<const int> chunk) { hidden = hidden_states(ops, model->network, chunk); }

  // Of the tokens after the rows from `first` on.
  Predictions predict(Ops& ops, std::span<const int> chunk, int first, int rows) {
    const ScratchScope scratch(ops);
    Predictions predictions(ops, model->network.logits(ops, hidden.slice_rows(first, rows)));
    for (int row = 0; row < rows; ++row) surprise.add(predictions.surprise(row, chunk[first + row + 1]));
    return predictions;
  }

  void compare(const Predictions& own, const Predictions& reference) {
    for (int row = 0; row < own.rows(); ++row) {
      divergence.add(reference.divergence_of(own, row));
      agreement.add(reference.likeliest(row) == own.likeliest(row) ? 1 : 0);
    }
  }

  const LanguageModel* model;
  Tensor hidden;
  Tally surprise, divergence, agreement;
};

void score_chunk(Ops& ops, std::span<const int> chunk, std::vector<Reader>& readers, Reader& reference) {
  const ScratchScope scratch(ops);
  if (reference.model) reference.read(ops, chunk);
  for (Reader& reader : readers) reader.read(ops, chunk);
  const auto size = static_cast<int>(chunk.size());
  for (int first = size / 2; first < size - 1; first += kPredictedRows) {
    const int rows = std::min(kPredictedRows, size - 1 - first);
    std::optional<Predictions> expected;
    if (reference.model) expected = reference.predict(ops, chunk, first, rows);
    for (Reader& reader : readers) {
      const Predictions found = reader.predict(ops, chunk, first, rows);
      if (expected) reader.compare(found, *expected);
    }
  }
}

void require_comparable(const LanguageModel& model, const LanguageModel& leader, int chunk_tokens) {
  require(chunk_tokens <= model.network.context_length, "a chunk has {} tokens, expected at most the model's {}",
          chunk_tokens, model.network.context_length);
  // Converters pad the end of a vocabulary.
  const auto ours = model.tokenizer.pieces(), theirs = leader.tokenizer.pieces();
  const std::size_t shared = std::min(ours.size(), theirs.size()) * 9 / 10;
  require(std::ranges::equal(ours.first(shared), theirs.first(shared)),
          "the models have different vocabularies, expected versions of one model");
}

}  // namespace

std::vector<Evaluation> evaluate(Ops& ops, std::span<const LanguageModel> models, const LanguageModel* reference,
                                 std::string_view text, const EvaluationOptions& options) {
  require(options.chunk_tokens >= 4, "a chunk has {} tokens, expected at least 4", options.chunk_tokens);
  const LanguageModel& leader = reference ? *reference : models.front();
  require_comparable(leader, leader, options.chunk_tokens);
  Reader expected{reference};
  std::vector<Reader> readers;
  for (const LanguageModel& model : models) {
    require_comparable(model, leader, options.chunk_tokens);
    readers.push_back({&model});
  }

  const auto chunks = cut_into_chunks(leader.tokenizer, text, options.chunk_tokens);
  const int count = std::min(static_cast<int>(chunks.size()), options.max_chunks);
  for (int i = 0; i < count; ++i) {
    if (options.on_progress) options.on_progress(static_cast<double>(i) / count);
    score_chunk(ops, chunks[i], readers, expected);
  }

  std::vector<Evaluation> results;
  for (const Reader& reader : readers) {
    results.push_back({count, reader.surprise.count(), reader.surprise.exponential_of_mean()});
    if (!reference) continue;
    results.back().comparison = {expected.surprise.exponential_of_mean(), reader.divergence.mean(),
                                 reader.agreement.mean()};
  }
  return results;
}

}  // namespace myna
