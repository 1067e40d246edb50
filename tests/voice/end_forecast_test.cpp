#include "voice/end_forecast.h"

#include <thread>

#include "runtime/loaded_models.h"
#include "support/files.h"
#include "support/hub_cache.h"

namespace myna::voice {
namespace {

class Forecast : public ::testing::Test {
 protected:
  EndForecast start(std::string_view transcript) const { return {prompt, History(), transcript}; }

  // The model is stepped to its end first, so that no deadline can pass.
  float probability(std::string_view transcript) const {
    EndForecast forecast = start(transcript);
    while (prompt.generator->step()) continue;
    forecast.collect();
    return forecast.probability().value_or(-1);
  }

  const std::shared_ptr<LoadedLanguageModel> model = load_as<LoadedLanguageModel>(
      {.name = test::pulled_model("HuggingFaceTB/SmolLM2-135M-Instruct"), .threads = 1, .context = 512}, {});
  const PromptOptions prompt{&*model->generators.live, &model->chat(), &model->model.tokenizer};
};

TEST_F(Forecast, TellsAWholeSentenceFromOneThatMustGoOn) {
  EXPECT_GT(probability("What is the capital of France?"), 0.3);
  EXPECT_THAT(probability("The house is old and it is worth."), ::testing::FloatNear(0, 0.02F));
}

TEST_F(Forecast, SaysNothingAfterASign) { EXPECT_EQ(probability("Set the volume to 50%."), -1); }

TEST_F(Forecast, GivesUpOnAModelThatNeverAnswers) {
  EndForecast forecast = start("What is the capital of France?");
  for (; !forecast.done(); forecast.collect()) std::this_thread::sleep_for(std::chrono::milliseconds(10));
  EXPECT_EQ(forecast.probability(), std::nullopt);
}

}  // namespace
}  // namespace myna::voice
