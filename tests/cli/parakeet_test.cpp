#include <nlohmann/json.hpp>

#include "shell.h"

namespace myna::test {
namespace {

using ::testing::HasSubstr;

// The weights are a download of 2.5 GB, so these run only after `myna models pull parakeet`.
class ParakeetCommands : public Shell {
 protected:
  void SetUp() override {
    if (run("myna models list | grep parakeet").status != 0)
      GTEST_SKIP() << "missing optional test data: the model parakeet";
  }
};

TEST_F(ParakeetCommands, TranscribeNamesTheLanguageAndRefusesAPrompt) {
  const auto json = nlohmann::json::parse(output_of("myna transcribe -m parakeet might.wav -f json"));
  EXPECT_THAT(json["text"].get<std::string>(), Says("been made amiable himself"));
  EXPECT_EQ(json["language"], "english");
  const Outcome prompted = run("myna transcribe -m parakeet might.wav --prompt Hello");
  EXPECT_NE(prompted.status, 0);
  EXPECT_THAT(prompted.err, HasSubstr("takes no prompt"));
}

// The VAD takes seven of these sounds for speech, and the model alone would write a word for each of those.
TEST_F(ParakeetCommands, WritesNothingForNoisesButKeepsSingleWords) {
  const std::filesystem::path noises = shared_path("field/no-speech");
  const std::filesystem::path words = shared_path("speech/commonvoice");
  SKIP_WITHOUT(noises);
  SKIP_WITHOUT(words);
  output_of(fmt::format("myna transcribe -m parakeet '{}'/*.ogg --output-dir noises", noises.string()));
  EXPECT_EQ(files_in("noises").size(), 46);
  EXPECT_EQ(output_of("cat noises/*"), "");
  output_of(fmt::format("myna transcribe -m parakeet '{}'/*_en_* --output-dir words", words.string()));
  EXPECT_EQ(output_of("cat words/* | wc -w"), "3\n");
}

}  // namespace
}  // namespace myna::test
