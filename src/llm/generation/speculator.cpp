#include "llm/generation/speculator.h"

#include <algorithm>

#include "llm/generation/head_drafter.h"
#include "llm/generation/model_drafter.h"

namespace myna {
namespace {

constexpr int kLeastMatch = 3;

// Only as many guesses can be judged as there are new tokens.
void judge(std::span<const int> guesses, std::span<const int> new_tokens, Acceptance& acceptance) {
  const int right = common_prefix(guesses, new_tokens);
  acceptance.count_pass(right, right < std::min(std::ssize(guesses), std::ssize(new_tokens)) ? 1 : 0);
}

// The longer the text has repeated itself, the further it is trusted to go on.
void look_up_ngrams(std::span<const int> tokens, int most, Speculation& speculation) {
  while (speculation.indexed < std::ssize(tokens)) speculation.ngrams.append(tokens[speculation.indexed++]);
  const int match = speculation.ngrams.match_length();
  if (match < kLeastMatch) return;
  const std::span<const int> found = speculation.ngrams.draft(std::min(most, match));
  speculation.ngram_guesses.assign(found.begin(), found.end());
}

}  // namespace

Speculator::Speculator(Ops& ops, const LanguageModel& model, const GeneratorOptions& options,
                       const CacheSize& cache_size)
    : options_(options), pacer_(options.times_drafts) {
  if (model.network.head) {
    drafter_ = std::make_unique<HeadDrafter>(ops, *model.network.head);
  } else if (options.draft_model != nullptr) {
    drafter_ = std::make_unique<ModelDrafter>(ops, model, options, cache_size);
  }
}

void Speculator::draft(const Pass& pass, std::span<PassedText> texts) {
  pacer_.begin(std::max(1, pass.writers));
  pacer_.record_pass(pass.batch.rows() - pass.writers, pass.seconds);
  for (PassedText& text : texts) {
    learn(text);
    plan(text);
  }
  if (!drafter_) return;

  const Drafter::Work work = drafter_->guess(pass.batch, pass.states, texts);
  int guesses = 0;
  for (const PassedText& text : texts) {
    const std::vector<int>& found = text.speculation.network_guesses;
    if (!found.empty()) text.speculation.draft.assign(found.begin(), std::ranges::find(found, Drafter::kUnsure));
    guesses += static_cast<int>(found.size());
  }
  pacer_.record_guesses(guesses, work.guessing_seconds);
  pacer_.record_probe_work(work.probing_seconds);
}

void Speculator::learn(const PassedText& text) {
  Speculation& speculation = text.speculation;
  const std::span<const int> new_tokens = text.tokens.last(text.new_tokens);
  if (!speculation.of_network) speculation.of_network.emplace(of_network_.rate());
  judge(speculation.ngram_guesses, new_tokens, speculation.of_ngrams);
  judge(speculation.network_guesses, new_tokens, *speculation.of_network);
  judge(speculation.network_guesses, new_tokens, of_network_);
  for (auto* guesses : {&speculation.draft, &speculation.ngram_guesses, &speculation.network_guesses}) guesses->clear();
}

void Speculator::plan(PassedText& text) {
  Speculation& speculation = text.speculation;
  const int most = std::min(text.most_guesses, options_.max_draft);
  if (most <= 0) return;
  if (options_.ngram_drafts) look_up_ngrams(text.tokens, most, speculation);
  const std::vector<int>& found = speculation.ngram_guesses;
  const DraftPacer::Prospect of_ngrams{speculation.of_ngrams.rate(), static_cast<int>(found.size()), false,
                                       text.rows_at_risk};
  const DraftPacer::Prospect of_network{speculation.of_network.value().rate(), most, true, text.rows_at_risk};

  if (!drafter_ || pacer_.best(of_ngrams).speed > pacer_.best(of_network).speed) {
    speculation.draft.assign(found.begin(), found.begin() + pacer_.choose(of_ngrams).length);
    return;
  }
  text.of_network = pacer_.choose(of_network);
  if (text.of_network.length == 0 && speculation.is_catching_up) text.of_network = {.length = 1, .is_probe = true};
}

void Speculator::finish(Speculation& speculation, int owner, std::span<const int> tokens) {
  if (drafter_) drafter_->finish(speculation, owner, tokens);
  speculation = {};
}

}  // namespace myna
