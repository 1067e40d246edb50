#include "quantize/evaluation/multiple_choice.h"

#include <numeric>

#include "formats/model_file.h"
#include "llm/models/tiny_models.h"
#include "ops/cpu/cpu_ops.h"
#include "quantize/evaluation/predictions.h"
#include "support/files.h"

namespace myna::test {
namespace {

using testing::ElementsAre;
using testing::FieldsAre;

ChoiceQuestion one_question(std::string_view line) { return parse_questions(line).at(0); }

TEST(Questions, AreWordedAsThePublicSetsAreScored) {
  EXPECT_THAT(
      one_question(R"({"activity_label": "Tea", "ctx_a": "[header] How to brew [title] Boil it.", "ctx_b": "the POT",)"
                   R"( "endings": ["sings. [step] Pour.", "flies."], "label": "1"})"),
      FieldsAre("Tea: How to brew. Boil it. The pot", ElementsAre("sings. Pour.", "flies."), 1, 1));
  for (
      const char* line :
      {R"({"question": "Why?", "choices": {"text": ["x", "4"], "label": ["1", "2"]}, "answerKey": "2"})",
       R"({"question": {"stem": "Why?", "choices": [{"text": "x", "label": "A"}, {"text": "4", "label": "B"}]}, "answerKey": "B"})",
       R"({"question": "Why?", "choices": ["x", 4], "answer": 1})",
       R"({"question": "Why?", "choices": ["x", 4], "answer": "1"})",
       R"({"question": "Why?", "choices": ["x", 4], "answer": "4"})",
       R"({"question": "Why?", "choices": ["x", 4], "answer": "B"})"}) {
    EXPECT_THAT(one_question(line), FieldsAre("Question: Why?\nAnswer:", ElementsAre("x", "4"), 1, 1)) << line;
  }
  EXPECT_THAT(one_question("\r\n"
                           R"({"question": " Why? ", "subject": "bird_song", "choices": ["x", "y"], "answer": 0})"),
              FieldsAre("The following are multiple choice questions (with answers) about bird song.\n\n"
                        "Why?\nA. x\nB. y\nAnswer:",
                        ElementsAre("A", "B"), 0, 2));
}

TEST(Questions, NameTheLineThatIsWrong) {
  const auto plain = [](std::string_view rest) {
    return parse_questions(fmt::format("\n{{\"question\": \"?\", {}}}", rest));
  };
  EXPECT_ERROR(plain(R"("choices": ["x", "y"], "answer": 2)"), "line 2: the answer \"2\" names none of the 2 choices");
  EXPECT_ERROR(plain(R"("choices": ["1", "2"], "answer": "1")"), "could mean choice 0 or choice 1");
  EXPECT_ERROR(plain(R"("choices": [1, 2], "answer": 1)"), "could mean choice 0 or choice 1");
  EXPECT_ERROR(plain(R"("choices": ["x", "y"])"), "expected a text as \"answer\"");
  EXPECT_ERROR(plain(R"("choices": ["x"], "answer": 0)"), "2 to 26 choices");
  EXPECT_ERROR(plain(R"("choices": ["x", ""], "answer": 0)"), "a choice is empty");
  EXPECT_ERROR(plain(R"("activity_label": "", "ctx_a": "", "ctx_b": "", "endings": ["x", "y"], "label": "")"),
               "withheld");
  EXPECT_ERROR(parse_questions("[\n{}]"), "expected JSON Lines");
  EXPECT_ERROR(parse_questions(" \n"), "no questions");
}

// The bounds are those of scipy's binomtest(...).proportion_ci(method="wilson").
TEST(ChoiceAccuracy, HasWilsonsInterval) {
  using testing::DoubleNear;
  EXPECT_THAT(ChoiceAccuracy::of(30, 40), FieldsAre(0.75, DoubleNear(0.598060, 1e-6), DoubleNear(0.858129, 1e-6)));
  EXPECT_THAT(ChoiceAccuracy::of(0, 10), FieldsAre(0, DoubleNear(0, 1e-12), DoubleNear(0.277533, 1e-6)));
}

class TinyChoices : public testing::TestWithParam<std::string> {};

// This holds for every kind of state: pages, windows and recurrences.
TEST_P(TinyChoices, ScoreAsEachWouldAlone) {
  const TemporaryFolder folder;
  const auto ops = make_cpu_ops({.threads = 1});
  const LoadOptions options = write_folder_case(folder.path(), from_transformers()["cases"][GetParam()], "new");
  const LanguageModel model{.tokenizer = Tokenizer::from_gguf(
                                {.metadata = {{"tokenizer.ggml.model", "gpt2"},
                                              {"tokenizer.ggml.tokens", std::vector<std::string>{"a", "b", "Ġ", "Ġa"}},
                                              {"tokenizer.ggml.merges", std::vector<std::string>{"Ġ a"}}}}),
                            .network = load_language_network(*ops, folder.path(), options)};
  const std::vector<ChoiceQuestion> questions{{"abbab aab", {"b", "a", "abbaab b"}, 1}, {"b", {"ab", "aa"}, 0}};
  const ChoiceEvaluation result = evaluate_choices(*ops, model, questions, 100);

  int right = 0;
  for (std::size_t i = 0; i < questions.size(); ++i) {
    std::vector<double> expected;
    for (const std::string& choice : questions[i].choices) {
      const std::vector<int> tokens = model.tokenizer.encode(fmt::format("{} {}", questions[i].context, choice));
      const Predictions alone(*ops, model.network.logits(*ops, hidden_states(*ops, model.network, tokens)));
      double& sum = expected.emplace_back();
      for (std::size_t at = model.tokenizer.encode(questions[i].context).size(); at < tokens.size(); ++at)
        sum -= alone.surprise(static_cast<int>(at) - 1, tokens[at]);
    }
    EXPECT_THAT(result.log_probabilities[i], testing::Pointwise(testing::DoubleNear(1e-3), expected));
    right += std::ranges::max_element(expected) - expected.begin() == questions[i].answer ? 1 : 0;
  }
  EXPECT_EQ(result.accuracy.share, right / 2.0);
  EXPECT_ERROR(evaluate_choices(*ops, model, questions, 10), "expected at most 10");
}

INSTANTIATE_TEST_SUITE_P(Tiny, TinyChoices, testing::ValuesIn(case_names(from_transformers())),
                         [](const auto& info) { return info.param; });

}  // namespace
}  // namespace myna::test
