#include "llm/generation/model_drafter.h"

#include <algorithm>

#include "core/error.h"
#include "llm/generation/stopwatch.h"

namespace myna {

int count_shared_tokens(const LanguageModel& model, const LanguageModel& draft) {
  constexpr int kMostDifferent = 512;
  const auto pieces = model.tokenizer.pieces();
  const auto shared = static_cast<int>(std::ranges::mismatch(pieces, draft.tokenizer.pieces()).in1 - pieces.begin());
  require(shared >= std::max(std::ssize(pieces) - kMostDifferent, std::ssize(pieces) / 2),
          "the draft model needs the model's vocabulary, but they differ from token {} of {}", shared, pieces.size());
  return std::min({shared, model.network.vocabulary_size(), draft.network.vocabulary_size()});
}

ModelDrafter::ModelDrafter(Ops& ops, const LanguageModel& model, const GeneratorOptions& options,
                           const CacheSize& cache_size)
    : ops_(ops),
      network_(options.draft_model->network),
      shared_tokens_(count_shared_tokens(model, *options.draft_model)),
      most_unread_(options.max_draft + 1),
      cache_(ops, network_.stack.state, cache_size, options.cached_texts()) {}

Drafter::Work ModelDrafter::guess(const StackBatch& /*pass*/, Tensor /*states*/, std::span<PassedText> texts) {
  Work work;
  for (const PassedText& text : texts) {
    if (text.of_network.length == 0) continue;
    const Stopwatch catching_up;
    catch_up(text);
    if (text.of_network.is_probe) work.probing_seconds += catching_up.seconds();
    if (text.speculation.is_catching_up) continue;
    const Stopwatch guessing;
    guess_for(text);
    work.guessing_seconds += guessing.seconds();
  }
  return work;
}

void ModelDrafter::finish(Speculation& speculation, int owner, std::span<const int> tokens) {
  if (speculation.draft_model) cache_.save({owner}, tokens, *speculation.draft_model);
}

// Reads a chunk of the prompt, or of what was written while the draft model rested.
void ModelDrafter::catch_up(const PassedText& text) {
  constexpr int kChunk = 256;
  Speculation& speculation = text.speculation;
  const std::span<const int> earlier = text.tokens.first(text.tokens.size() - 1);
  if (!speculation.draft_model) speculation.draft_model = cache_.find({text.owner}, earlier).state;
  SequenceState& state = *speculation.draft_model;
  const int missed = static_cast<int>(earlier.size()) - state.length();
  const ScratchScope scratch(ops_);
  const bool has_read =
      missed >= most_unread_ && !read(state, earlier.subspan(state.length(), std::min(missed, kChunk))).empty();
  speculation.is_catching_up = has_read && missed > kChunk;
}

void ModelDrafter::guess_for(const PassedText& text) {
  std::vector<int>& guesses = text.speculation.network_guesses;
  SequenceState& state = text.speculation.draft_model.value();
  guesses.push_back(predict(state, text.tokens.subspan(state.length())));
  SequenceState guessing = state;  // A fork, so that wrong guesses need no undoing.
  while (guesses.back() != kUnsure && std::ssize(guesses) < text.of_network.length)
    guesses.push_back(predict(guessing, std::span(guesses).last(1)));
}

// Gives the last token's hidden state, or nothing if there is no room for the tokens.
Tensor ModelDrafter::read(SequenceState& state, std::span<const int> tokens) {
  const auto count = static_cast<int>(tokens.size());
  if (state.length() + count > network_.context_length || !cache_.make_room(state, count)) return {};
  known_.assign(tokens.begin(), tokens.end());
  std::ranges::replace_if(known_, [this](int token) { return token >= shared_tokens_; }, 0);
  batch_.clear();
  batch_.add(ops_, state, count);
  return network_(ops_, batch_, known_).slice_rows(count - 1, 1);
}

int ModelDrafter::predict(SequenceState& state, std::span<const int> tokens) {
  const ScratchScope scratch(ops_);
  const Tensor hidden = read(state, tokens);
  return hidden.empty() ? kUnsure : likeliest(ops_, network_.logits(ops_, hidden), shared_tokens_).front();
}

}  // namespace myna
