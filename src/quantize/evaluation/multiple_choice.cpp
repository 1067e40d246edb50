#include "quantize/evaluation/multiple_choice.h"

#include <algorithm>
#include <cmath>

#include "core/error.h"
#include "llm/chat/prompt.h"
#include "quantize/evaluation/predictions.h"
#include "text/utf8.h"

namespace myna {
namespace {

// The tokens with which every choice's text begins, and then those that each has for itself. None of them is empty.
struct QuestionTokens {
  int size() const {
    std::size_t count = shared.size();
    for (const std::vector<int>& ending : endings) count += ending.size();
    return static_cast<int>(count);
  }

  std::vector<int> shared;
  std::vector<std::vector<int>> endings;
};

// A choice is tokenized together with its question, since a token may span the two.
QuestionTokens tokenize(const Tokenizer& tokenizer, const ChoiceQuestion& question, int most_tokens) {
  const std::optional<int> bos = opening_bos(tokenizer);
  const auto encode = [&](const std::string& text) {
    require(!tokenizer.is_far_longer(text, most_tokens), "line {}: the question has far more than {} tokens",
            question.line, most_tokens);
    std::vector<int> ids = tokenizer.encode(text);
    if (bos) ids.insert(ids.begin(), *bos);
    return ids;
  };
  const std::string_view context =
      std::string_view(question.context).substr(0, question.context.find_last_not_of(' ') + 1);
  QuestionTokens tokens{.shared = encode(std::string(context))};
  for (const std::string& choice : question.choices) {
    const std::vector<int>& whole = tokens.endings.emplace_back(encode(fmt::format("{} {}", question.context, choice)));
    const auto scored = std::span(whole).first(std::max<std::size_t>(whole.size(), 1) - 1);
    tokens.shared.erase(std::ranges::mismatch(tokens.shared, scored).in1, tokens.shared.end());
  }
  require(!tokens.shared.empty(), "line {}: the question has no tokens of its own", question.line);
  for (std::vector<int>& ending : tokens.endings)
    ending.erase(ending.begin(), ending.begin() + std::ssize(tokens.shared));
  require(tokens.size() <= most_tokens, "line {}: the question and its choices have {} tokens, expected at most {}",
          question.line, tokens.size(), most_tokens);
  return tokens;
}

// `state` is empty. Each choice continues a copy of it, which shares the question's pages.
std::vector<double> score_choices(Ops& ops, const LanguageNetwork& network, SequenceState state,
                                  const QuestionTokens& question) {
  const ScratchScope scratch(ops);
  StackBatch batch;
  const auto length = static_cast<int>(question.shared.size());
  batch.add(ops, state, length);
  const Predictions first(ops, network.logits(ops, network(ops, batch, question.shared).slice_rows(length - 1, 1)));

  struct Target {
    std::size_t choice;
    int token;
  };
  std::vector<double> scores;
  std::vector<SequenceState> branches(question.endings.size(), state);
  std::vector<int> inputs;
  std::vector<Target> targets;  // What each input is followed by.
  batch.clear();
  for (std::size_t choice = 0; choice < branches.size(); ++choice) {
    const std::vector<int>& ending = question.endings[choice];
    scores.push_back(-first.surprise(0, ending.front()));
    if (ending.size() == 1) continue;
    batch.add(ops, branches[choice], static_cast<int>(ending.size()) - 1);
    inputs.insert(inputs.end(), ending.begin(), ending.end() - 1);
    for (const int token : std::span(ending).subspan(1)) targets.push_back({choice, token});
  }
  if (inputs.empty()) return scores;

  const Tensor hidden = network(ops, batch, inputs);
  for (int begin = 0; begin < hidden.rows; begin += kPredictedRows) {
    const ScratchScope logits(ops);
    const int rows = std::min(kPredictedRows, hidden.rows - begin);
    const Predictions next(ops, network.logits(ops, hidden.slice_rows(begin, rows)));
    for (int row = 0; row < rows; ++row) {
      const auto [choice, token] = targets[begin + row];
      scores[choice] -= next.surprise(row, token);
    }
  }
  return scores;
}

bool is_best(const std::vector<double>& scores, int choice) {
  return std::ranges::max_element(scores) - scores.begin() == choice;
}

}  // namespace

ChoiceAccuracy ChoiceAccuracy::of(int right, int questions) {
  constexpr double kDeviations = 1.959964;  // Of a normal distribution, that hold 95% of it.
  const double share = static_cast<double>(right) / questions, pull = kDeviations * kDeviations / questions;
  const double centre = (share + pull / 2) / (1 + pull);
  const double radius = std::sqrt(pull * share * (1 - share) + pull * pull / 4) / (1 + pull);
  return {share, std::clamp(centre - radius, 0.0, share), std::clamp(centre + radius, share, 1.0)};
}

ChoiceEvaluation evaluate_choices(Ops& ops, const LanguageModel& model, std::span<const ChoiceQuestion> questions,
                                  int most_tokens, const std::function<void(double fraction)>& on_progress) {
  require(!questions.empty(), "there are no questions");
  std::vector<QuestionTokens> tokenized;
  int room = 0;
  for (const ChoiceQuestion& question : questions) {
    const QuestionTokens& tokens = tokenized.emplace_back(
        tokenize(model.tokenizer, question, std::min(most_tokens, model.network.context_length)));
    // Each choice copies the question's last page, and leaves its own last page part empty.
    room = std::max(room, tokens.size() + 2 * kPageTokens * static_cast<int>(tokens.endings.size() + 1));
  }

  const SequenceState empty(ops, model.network.stack.state, {.tokens = room});
  const auto count = static_cast<int>(questions.size());
  ChoiceEvaluation result;
  int right = 0, right_by_character = 0;
  for (int i = 0; i < count; ++i) {
    if (on_progress) on_progress(static_cast<double>(i) / count);
    std::vector<double> scores =
        result.log_probabilities.emplace_back(score_choices(ops, model.network, empty, tokenized[i]));
    right += is_best(scores, questions[i].answer) ? 1 : 0;
    for (std::size_t choice = 0; choice < scores.size(); ++choice)
      scores[choice] /= static_cast<double>(count_characters(questions[i].choices[choice]));
    right_by_character += is_best(scores, questions[i].answer) ? 1 : 0;
  }
  result.accuracy = ChoiceAccuracy::of(right, count);
  result.normalized = ChoiceAccuracy::of(right_by_character, count);
  return result;
}

}  // namespace myna
