#include "quantize/evaluation/predictions.h"

#include <algorithm>
#include <cmath>

#include "core/error.h"

namespace myna {

Predictions::Predictions(Ops& ops, Tensor logits) : columns_(logits.columns), logits_(ops.download(logits)) {
  const ScratchScope scratch(ops);
  std::vector<LogitQuery> queries(logits.rows);
  for (int row = 0; row < logits.rows; ++row) queries[row] = {.row = row, .end = columns_};
  ops.download_table(ops.summarize(logits, ops.upload_table(queries)), summaries_);
  ops.softmax(logits);
  ops.download(logits, probabilities_);
  for (int row = 0; row < rows(); ++row) {
    require(std::isfinite(summaries_[row].log_total) && std::isfinite(of_row(probabilities_, row).front()),
            "the model's logits are not finite numbers");
  }
}

std::span<const float> Predictions::of_row(const std::vector<float>& values, int row) const {
  return std::span(values).subspan(static_cast<std::size_t>(row) * columns_, columns_);
}

double Predictions::surprise(int row, int token) const {
  return double{summaries_[row].log_total} - of_row(logits_, row)[token];
}

double Predictions::divergence_of(const Predictions& other, int row) const {
  const auto probabilities = of_row(probabilities_, row);
  const auto own = of_row(logits_, row), others = other.of_row(other.logits_, row);
  // Loading pads a folder's output layer with tokens that cannot occur, and its GGUF file has none of them.
  const int shared = std::min(columns_, other.columns_);
  const auto rest = (columns_ > shared ? own : others).subspan(shared);
  require(std::ranges::all_of(rest, [](float logit) { return logit == -INFINITY; }),
          "the model has {} tokens, expected the reference's {}", other.columns_, columns_);
  const float shift = other.summaries_[row].log_total - summaries_[row].log_total;
  double sum = 0;
  for (int token = 0; token < shared; ++token) {
    if (probabilities[token] > 1e-20F) sum += probabilities[token] * (own[token] - others[token] + shift);
  }
  return std::max(sum, 0.0);
}

Tensor hidden_states(Ops& ops, const LanguageNetwork& network, std::span<const int> tokens) {
  const auto count = static_cast<int>(tokens.size());
  SequenceState state(ops, network.stack.state, {.tokens = count});
  StackBatch batch;
  batch.add(ops, state, count);
  return network(ops, batch, tokens);
}

std::vector<std::vector<int>> cut_into_chunks(const Tokenizer& tokenizer, std::string_view text, int chunk_tokens) {
  const std::vector<int> tokens = tokenizer.encode(text, {.add_special = true});
  const std::vector<int> added = tokenizer.encode("", {.add_special = true});
  const bool has_start = !added.empty() && added.front() == tokenizer.bos();
  require(std::ssize(tokens) >= chunk_tokens, "the text has {} tokens, expected at least a chunk of {}", tokens.size(),
          chunk_tokens);
  std::vector<std::vector<int>> chunks;
  for (auto first = tokens.begin(); tokens.end() - first >= chunk_tokens; first += chunk_tokens) {
    chunks.emplace_back(first, first + chunk_tokens);
    if (has_start) chunks.back().front() = added.front();
  }
  return chunks;
}

}  // namespace myna
