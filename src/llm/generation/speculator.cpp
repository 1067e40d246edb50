#include "llm/generation/speculator.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "core/error.h"

namespace myna {
namespace {

// A wrong guess costs a row of arithmetic, so only likely ones are made.
constexpr int kLeastMatch = 3;
constexpr float kLeastConfidence = 0.4F;

constexpr int kCatchUpTokens = 256;

}  // namespace

int count_shared_tokens(const LanguageModel& model, const LanguageModel& draft) {
  constexpr int kMostDifferent = 512;
  const auto pieces = model.tokenizer.pieces();
  const auto shared = static_cast<int>(std::ranges::mismatch(pieces, draft.tokenizer.pieces()).in1 - pieces.begin());
  require(shared >= std::max(std::ssize(pieces) - kMostDifferent, std::ssize(pieces) / 2),
          "the draft model needs the model's vocabulary, but they differ from token {} of {}", shared, pieces.size());
  return std::min({shared, model.network.vocabulary_size(), draft.network.vocabulary_size()});
}

Speculator::Speculator(Ops& ops, const LanguageModel& model, const GeneratorOptions& options,
                       const CacheSize& cache_size)
    : ops_(ops), options_(options) {
  if (options.draft_model == nullptr) return;
  shared_tokens_ = count_shared_tokens(model, *options.draft_model);
  cache_.emplace(ops, options.draft_model->network.stack.state, cache_size, options.cached_texts());
}

void Speculator::draft(State& state, int owner, std::span<const int> tokens, int most, std::vector<int>& guesses) {
  most = std::min({most, options_.max_draft, state.length});
  if (most <= 0) return;
  if (options_.ngram_drafts) {
    while (state.indexed < std::ssize(tokens)) state.ngrams.append(tokens[state.indexed++]);
    if (const int match = state.ngrams.match_length(); match >= kLeastMatch) {
      const std::span<const int> found = state.ngrams.draft(std::min(most, match));
      guesses.assign(found.begin(), found.end());
    }
  }
  if (guesses.empty() && cache_) draft_by_model(state, owner, tokens, most, guesses);
}

void Speculator::draft_by_model(State& state, int owner, std::span<const int> tokens, int most,
                                std::vector<int>& guesses) {
  if (!state.draft_model) state.draft_model = cache_.value().find({owner}, tokens.first(tokens.size() - 1)).state;
  const std::span<const int> unread = tokens.subspan(state.draft_model->length());
  if (unread.empty()) return;
  std::optional<int> next =
      predict(*state.draft_model, unread.first(std::min<std::size_t>(unread.size(), kCatchUpTokens)));
  if (state.draft_model->length() < std::ssize(tokens)) return;

  SequenceState guessing = *state.draft_model;  // A fork, so that wrong guesses need no undoing.
  while (next) {
    guesses.push_back(*next);
    next = std::ssize(guesses) < most ? predict(guessing, std::span(guesses).last(1)) : std::nullopt;
  }
}

// Reads the tokens if there is room, and gives the next if the model is sure enough of it.
std::optional<int> Speculator::predict(SequenceState& state, std::span<const int> tokens) {
  const LanguageNetwork& network = options_.draft_model->network;
  const auto count = static_cast<int>(tokens.size());
  if (state.length() + count > network.context_length || !cache_.value().make_room(state, count)) return std::nullopt;
  std::vector<int> known(tokens.begin(), tokens.end());
  std::ranges::replace_if(known, [this](int token) { return token >= shared_tokens_; }, 0);

  const ScratchScope scratch(ops_);
  batch_.clear();
  batch_.add(ops_, state, count);
  const Tensor logits = network.logits(ops_, network(ops_, batch_, known).slice_rows(count - 1, 1));
  ops_.download_table(ops_.summarize(logits, ops_.upload_table(std::array{LogitQuery{.end = shared_tokens_}})),
                      summary_);
  const Candidate best = summary_.front().top.front();
  return std::exp(best.logit - summary_.front().log_total) >= kLeastConfidence ? std::optional(best.token)
                                                                               : std::nullopt;
}

void Speculator::learn(State& state, int drafted, int accepted) const {
  if (drafted == 0) return;
  state.length =
      accepted == drafted ? std::max(state.length, 2 * drafted + 1) : std::max(2, (state.length + accepted) / 2);
  state.length = std::min(state.length, options_.max_draft);
}

void Speculator::finish(State& state, int owner, std::span<const int> tokens) {
  if (cache_ && state.draft_model) cache_->save({owner}, tokens, *state.draft_model);
  state = {};
}

}  // namespace myna
