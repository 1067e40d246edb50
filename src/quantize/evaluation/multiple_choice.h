#pragma once

#include <functional>
#include <span>
#include <vector>

#include "llm/models/language_model.h"
#include "quantize/evaluation/questions.h"

namespace myna {

// The share of right answers, with Wilson's 95% confidence interval.
struct ChoiceAccuracy {
  static ChoiceAccuracy of(int right, int questions);

  double share = 0, low = 0, high = 0;
};

struct ChoiceEvaluation {
  ChoiceAccuracy accuracy;    // The likeliest choice is the model's answer.
  ChoiceAccuracy normalized;  // The same, by log probability for each character, so a long choice has a chance.
  std::vector<std::vector<double>> log_probabilities;  // By question and choice.
};

// Reads each question once, and then all its choices in one pass. Before any work, it refuses a question that has more
// than `most_tokens` together with its choices.
ChoiceEvaluation evaluate_choices(Ops& ops, const LanguageModel& model, std::span<const ChoiceQuestion> questions,
                                  int most_tokens, const std::function<void(double fraction)>& on_progress = {});

}  // namespace myna
