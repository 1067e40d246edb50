#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "asr/parakeet/config.h"
#include "asr/parakeet/hotwords.h"
#include "asr/parakeet/vocabulary.h"
#include "ops/operands.h"

namespace myna {

// What a recording's options add to the model's scores.
struct TokenBias {
  // No `languages` allow all.
  TokenBias(const ParakeetVocabulary& vocabulary, std::string_view hotword_list,
            std::span<const std::string> languages);

  const ParakeetVocabulary& vocabulary;
  HotwordTree hotwords;
  std::vector<bool> foreign;  // For each token. It is empty if no language was asked for, and so is `native`.
  TokenSet native;
};

// What the searches of a batch ask of the networks in one step. Texts' states are rows, which each step numbers anew.
struct TransducerStep {
  static constexpr int kEmptyText = 0;  // The row that always holds the state before any token.
  static constexpr int kNoToken = -1;

  // A state of the last step, and a token to append to it.
  using Text = std::pair<int, int>;

  int row_for(Text text);  // In this step.

  std::vector<Text> texts;                     // Of the rows after kEmptyText.
  std::vector<int> logit_frames, logit_texts;  // For each row of logits, where its frame and its text's state are.
  std::vector<LogitQuery> queries;
  std::vector<std::uint32_t> masks;
};

struct EmittedToken {
  int id = 0;
  int frame = 0;
  int frames = 0;  // Its duration.
  float log_probability = 0;
};

// A beam search through one window. Each step extends the hypotheses that are at the earliest frame, and those that
// reach the same frame with the same text are merged. With a width of 1 it is the greedy search of NeMo.
class TransducerSearch {
 public:
  // `frames` is where the window lies among the batch's encoded frames.
  TransducerSearch(const ParakeetConfig& config, TokenBias& bias, RowRange frames, int width);

  int width() const { return width_; }
  bool done() const { return earliest_frame() == frames_.rows; }
  double progress() const { return static_cast<double>(earliest_frame()) / frames_.rows; }

  void ask(TransducerStep& step);
  void advance(std::span<const LogitSummary> answers);  // To all the step's queries.

  std::vector<EmittedToken> best() const;

 private:
  struct Hypothesis {
    float score = 0;
    int frame = 0;
    int symbols = 0;  // Tokens that it has emitted at this frame.
    TransducerStep::Text text{TransducerStep::kEmptyText, TransducerStep::kNoToken};
    std::uint64_t hash = 0;  // Of its tokens.
    int hotword_node = HotwordTree::kRoot;
    int last = -1;                        // Its last token, in the history.
    std::optional<EmittedToken> emitted;  // A new token, which enters the history if the hypothesis is kept.
    int first_query = -1;                 // Among the step's, or -1 if it waits at a later frame.
  };

  struct HistoryEntry {
    EmittedToken token;
    int previous;
  };

  struct Choice {
    int token;
    float log_probability;  // The model's own.
    float score;            // With the language's bias.
  };

  int earliest_frame() const;
  void ask_about(Hypothesis& hypothesis, TransducerStep& step);
  std::vector<Choice> choices_in(std::span<const LogitSummary> answers) const;
  void extend(const Hypothesis& parent, std::span<const LogitSummary> answers, std::vector<Hypothesis>& next) const;
  void keep_best(std::vector<Hypothesis> candidates);

  const ParakeetConfig& config_;
  TokenBias& bias_;
  RowRange frames_;
  int width_;
  std::vector<Hypothesis> beam_ = std::vector<Hypothesis>(1);  // Best first.
  std::vector<HistoryEntry> history_;
};

}  // namespace myna
