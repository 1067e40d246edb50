#pragma once

#include <optional>
#include <span>
#include <vector>

#include "llm/generation/draft_pacer.h"
#include "nn/decoder_stack.h"
#include "text/sampling/ngram_drafter.h"

namespace myna {

// What speculation knows of one text.
struct Speculation {
  std::vector<int> draft;  // For its next pass.

  NgramDrafter ngrams;
  int indexed = 0;  // Tokens that `ngrams` has been told.

  // What each source expects next, whether or not that became the draft.
  std::vector<int> ngram_guesses, network_guesses;
  Acceptance of_ngrams{0.6};
  std::optional<Acceptance> of_network;

  std::optional<SequenceState> draft_model;
  bool is_catching_up = false;  // The draft model reads what it has missed, a chunk in each step.
};

// A text that has had rows in a pass, after its next tokens have been chosen.
struct PassedText {
  Speculation& speculation;
  SequenceState& state;  // Its pages end with the last row that proved right.
  std::span<const int> tokens;
  int owner = 0;
  RowRange rows;  // Those that proved right.
  int new_tokens = 0;
  int most_guesses = 0;
  int rows_at_risk = 0;  // Of the next pass, as in DraftPacer::Prospect.

  DraftPacer::Choice of_network;  // How many guesses the speculator wants of its Drafter.
};

// A network that guesses.
class Drafter {
 public:
  // Stands for a last guess that was too unsure to be worth a row. It counts as wrong.
  static constexpr int kUnsure = -1;

  // The time that a call took.
  struct Work {
    double guessing_seconds = 0;
    double probing_seconds = 0;  // Beyond that, for the sake of a probe.
  };

  virtual ~Drafter() = default;

  // It is shown every pass, with the model's `states` of all its rows, and fills each text's `network_guesses`.
  virtual Work guess(const StackBatch& pass, Tensor states, std::span<PassedText> texts) = 0;
  virtual void finish(Speculation& /*speculation*/, int /*owner*/, std::span<const int> /*tokens*/) {}

 protected:
  // For each row, the likeliest of the first `count` logits, or kUnsure.
  std::span<const int> likeliest(Ops& ops, Tensor logits, int count);

 private:
  std::vector<LogitQuery> queries_;
  std::vector<LogitSummary> summaries_;
  std::vector<int> likeliest_;
};

}  // namespace myna
