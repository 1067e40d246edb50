#include <nlohmann/json.hpp>

#include "shell.h"

namespace myna::test {
namespace {

using Json = nlohmann::json;
using ::testing::HasSubstr;

using Perplexity = Shell;
using Calibrating = Shell;

constexpr std::string_view kMakeText =
    "for n in one two three four five six seven eight; do echo \"On day $n the miller walked to the river, and counted "
    "$n boats before the rain began.\"; done > story.txt\n";

TEST_F(Perplexity, FindsAModelEqualToItselfWhateverTheLineEnds) {
  const auto lines = lines_of(output_of(fmt::format(R"({}
    myna perplexity -m $smol --reference $smol -f story.txt -c 32 --chunks 2 --json
    sed '1s/^/\xEF\xBB\xBF/; s/$/\r/' story.txt | myna perplexity -m $smol -f - -c 32 --chunks 2 --json)",
                                                    kMakeText)));
  ASSERT_EQ(lines.size(), 2);
  const Json compared = Json::parse(lines[0]), alone = Json::parse(lines[1]);
  EXPECT_EQ(compared["tokens"], 30);
  EXPECT_EQ(compared["kl_divergence"], 0);
  EXPECT_EQ(compared["top_token_agreement"], 1);
  EXPECT_EQ(compared["perplexity"], alone["perplexity"]);
  EXPECT_GT(alone["perplexity"], 1);
  EXPECT_LT(alone["perplexity"], 200);
}

TEST_F(Perplexity, ScoresChoicesAsTransformersDoes) {
  const Json result = Json::parse(output_of(fmt::format(
      R"(sed '1s/^/\xEF\xBB\xBF/; s/$/\r/' '{}' | myna perplexity -m $smol --multiple-choice - --precision f32 --json)",
      source_path("tests/data/questions.jsonl").string())));
  // From tests/oracles/choice_scores.py.
  const std::vector<std::vector<double>> expected{{-4.2603, -7.1925, -20.1178},
                                                  {-6.9104, -7.528},
                                                  {-15.4425, -14.1118, -18.3135, -15.6612},
                                                  {-13.5709, -8.4366},
                                                  {-3.8677, -7.3828, -7.1542, -7.5542},
                                                  {-18.4538, -19.4389, -22.1439}};
  ASSERT_EQ(result["questions"], expected.size());
  for (std::size_t i = 0; i < expected.size(); ++i) {
    EXPECT_THAT(result["log_probabilities"][i].get<std::vector<double>>(),
                ::testing::Pointwise(::testing::DoubleNear(1e-3), expected[i]));
  }
  EXPECT_EQ(result["accuracy"], 3.0 / 6);
  EXPECT_EQ(result["normalized_accuracy"], 4.0 / 6);
  expect_error("echo '{}' | myna perplexity -m $smol --multiple-choice -", 1, "line 1");
}

TEST_F(Perplexity, RefusesATextShorterThanAChunk) {
  expect_error("echo Hello | myna perplexity -m $smol -f -", 1, "expected at least a chunk of 512");
  expect_error("myna perplexity -m $smol", 2, "expected a text");
}

TEST_F(Calibrating, MeasuresWhisperOnAudioAndAddsUpFilesOfBothFormats) {
  const Outcome outcome = run(R"(set -e
    myna imatrix -m tiny -f man.wav -f might.wav -o heard.gguf
    myna imatrix --in-file heard.gguf -o heard.dat
    myna imatrix --in-file heard.gguf --in-file heard.dat -o twice.gguf)");
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_THAT(outcome.err, HasSubstr("twice.gguf: 65 tensors, from 2 chunks"));
}

TEST_F(Calibrating, RefusesWhatCannotWorkBeforeItStarts) {
  expect_error("myna quantize tiny --bits 2 -o out.gguf", 1, "needs at least");
  expect_error("myna quantize tiny --bits 5 --pure -o out.gguf", 2, "needs a mix of types");
  expect_error("myna quantize tiny --calibrate man.wav -o nowhere/out.gguf", 1, "nowhere/out.gguf");
  expect_error("myna quantize tiny --search best -o out.gguf", 2, "expected plain, quick, wide or exact");
}

}  // namespace
}  // namespace myna::test
