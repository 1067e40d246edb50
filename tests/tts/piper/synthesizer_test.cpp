#include <future>
#include <random>

#include "support/test_ops.h"
#include "text/utf8.h"
#include "tts/load.h"
#include "tts/piper/phonemes.h"
#include "voices.h"

namespace myna::test {
namespace {

using namespace std::string_view_literals;
using nlohmann::json;
using testing::ElementsAre;

std::vector<std::string> phonemes(std::string_view text, const std::string& voice = "en") {
  std::vector<std::string> all;
  for (const std::u32string& phrase : piper::phrases_of(voice, text)) all.push_back(to_utf8(phrase));
  return all;
}

TEST(PiperPhonemes, IdsMatchPiperTts) {
  const piper::VoiceConfig config = piper::read_voice_config(trained_voice(kLjspeech).string() + ".json");
  for (const json& example : piper_record()["texts"]) {
    std::vector<std::vector<int>> ids;
    for (const std::u32string& phrase : piper::phrases_of(config.espeak_voice, example["text"].get<std::string>())) {
      ids.push_back(piper::phoneme_ids(config.symbols, phrase));
    }
    EXPECT_EQ(json(ids), example["ids"]) << example["text"];
  }
}

// piper-tts drops such a mark.
TEST(PiperPhonemes, ABlankLineEndsASentenceAndKeepsItsMark) {
  EXPECT_THAT(phonemes("One?\n\nTwo\n\nthree"), ElementsAre(testing::EndsWith("?"), testing::_, testing::_));
}

TEST(PiperPhonemes, TextIsNeverACommand) {
  EXPECT_EQ(phonemes("go \00150S home"), phonemes("go 50S home"));
  EXPECT_EQ(phonemes("go\0home"sv), phonemes("go home"));
  EXPECT_EQ(phonemes("go [[h@l'oU]]"), phonemes("go [ [h@l'oU] ]"));
  EXPECT_EQ(phonemes("One\r\n\r\ntwo"), phonemes("One\n\ntwo"));
}

TEST(PiperPhonemes, DropsLanguageMarksAndSplitsAccents) {
  EXPECT_THAT(phonemes("un week-end", "fr"),
              ElementsAre(testing::AllOf(testing::Not(testing::HasSubstr("(")), testing::HasSubstr("\u0303"))));
  EXPECT_THAT(phonemes("ich", "de"), ElementsAre(testing::EndsWith("c\u0327")));
}

TEST(PiperPhonemes, TakesTheLongestSymbolAndSkipsUnknownOnes) {
  const piper::SymbolIds symbols{{U"_", {0}}, {U"^", {1}}, {U"$", {2}}, {U"a", {3}}, {U"ai", {4, 5}}};
  EXPECT_THAT(piper::phoneme_ids(symbols, U"aaix"), ElementsAre(1, 0, 3, 0, 4, 5, 0, 2));
}

TEST(PiperPhonemes, CutsLongSentencesAndLosesNoWord) {
  std::mt19937 random(2);
  for (const int words : {1, 70, 90, 400}) {
    std::string text;
    for (int i = 0; i < words; ++i) text += random() % 30 == 0 ? "well, cat " : "cat ";
    const std::vector<std::u32string> phrases = piper::phrases_of("en", text);
    std::ptrdiff_t said = 0;
    for (const std::u32string& phrase : phrases) {
      EXPECT_LE(phrase.size(), piper::kMaxPhrasePhonemes);
      EXPECT_EQ(std::ranges::count(phrase, U'k'), std::ranges::count(phrase, U't'));
      said += std::ranges::count(phrase, U'k');
    }
    EXPECT_EQ(said, words);
  }
}

TEST(PiperPhonemes, SurvivesLongRunsOfDottedLetters) {
  for (const char* unit : {"a.", "a . ", "\u00E9.", ".:A", "_\u0436."}) {
    std::string text;
    for (int i = 0; i < 200; ++i) text += unit;
    EXPECT_THAT(phonemes(text), testing::Not(testing::IsEmpty())) << unit;
  }
}

TEST(PiperPhonemes, ThreadsMayUseDifferentLanguages) {
  const auto repeat = [](const char* voice) {
    return std::async(std::launch::async, [voice, first = phonemes("12, 13.", voice)] {
      for (int i = 0; i < 20; ++i) EXPECT_EQ(phonemes("12, 13.", voice), first);
      return first;
    });
  };
  auto english = repeat("en");
  auto german = repeat("de");
  EXPECT_NE(english.get(), german.get());
}

class PiperSynthesizer : public testing::Test {
 protected:
  // The tiny voice, with ljspeech's settings and these changes to them.
  std::unique_ptr<SpeechModel> load(const json& changes = json::object()) {
    json settings = read_json_file(trained_voice(kLjspeech).string() + ".json");
    settings.merge_patch(changes);
    write_file_atomically(folder_ / "v.onnx", tiny_voice_file());
    write_file_atomically(folder_ / "v.onnx.json", settings.dump());
    return load_speech_model(*ops_, folder_ / "v.onnx", Precision::int16);
  }

  std::vector<float> say(const SpeechModel& model, std::string_view text, const VoiceOptions& options = {},
                         int seed = 0) {
    const auto synthesizer = model.sentence_synthesizer(*ops_, options);
    std::vector<float> samples;
    synthesizer->begin(text, seed);
    while (synthesizer->step(samples)) continue;
    return samples;
  }

  std::unique_ptr<Ops> ops_ = make_test_ops();
  TemporaryFolder folder_;
};

TEST_F(PiperSynthesizer, SeedAndPresetDecideTheSamples) {
  const auto model = load({{"speaker_id_map", {{"ann", 2}, {"bob", 0}}}});
  EXPECT_THAT(model->abilities().presets, ElementsAre("bob", "1", "ann"));
  const std::vector<float> first = say(*model, "Hello.");
  EXPECT_EQ(say(*model, "Hello.", {.preset = "bob", .language = "English"}), first);
  EXPECT_EQ(say(*model, "Hello.", {.language = "en-GB"}), first);
  EXPECT_NE(say(*model, "Hello.", {.preset = "ann"}), first);
  EXPECT_NE(say(*model, "Hello.", {}, 1), first);

  const auto synthesizer = model->sentence_synthesizer(*ops_, {});
  std::vector<float> dropped, samples;
  synthesizer->begin("Something else. And more.", 7);
  for (int i = 0; i < 2; ++i) synthesizer->step(dropped);
  synthesizer->begin("Hello.", 0);
  while (synthesizer->step(samples)) continue;
  EXPECT_EQ(samples, first);
}

TEST_F(PiperSynthesizer, ALoudVoiceNeverClips) {
  const std::vector<float> samples = say(*load({{"inference", {{"noise_scale", 10}}}}), "Hello.");
  EXPECT_NEAR(std::max(std::ranges::max(samples), -std::ranges::min(samples)), 0.95, 1e-5);
}

TEST_F(PiperSynthesizer, NothingToPronounceGivesNoSamples) {
  const auto model = load();
  for (const char* text : {"", " \n", "...", "?!", "\"\", ()"})
    EXPECT_THAT(say(*model, text), testing::IsEmpty()) << text;
}

TEST_F(PiperSynthesizer, RefusesWhatItCannotDo) {
  const auto model = load();
  EXPECT_ERROR(model->sentence_synthesizer(*ops_, {.preset = "zoe"}), "no speaker \"zoe\"");
  EXPECT_ERROR(model->sentence_synthesizer(*ops_, {.language = "de"}), "speaks \"english\"");
  EXPECT_ERROR(model->sentence_synthesizer(*ops_, {.instruction = "Whisper"}), "no instructions");
  EXPECT_ERROR(model->sentence_synthesizer(*ops_, {.speed = 0}), "speed: expected a number from 0.25 to 4, found 0");
  EXPECT_ERROR(model->clone(*ops_, {}, ""), "cannot clone");
}

TEST_F(PiperSynthesizer, RefusesSettingsThatDoNotFit) {
  EXPECT_ERROR(load({{"phoneme_type", "pinyin"}}), "phoneme_type is \"pinyin\"");
  EXPECT_ERROR(load({{"audio", nullptr}}), "not the settings of a Piper voice");
  EXPECT_ERROR(load({{"audio", {{"sample_rate", 0}}}}), "sample_rate is 0");
  EXPECT_ERROR(load({{"espeak", {{"voice", "../en"}}}}), "has no voice");
  EXPECT_ERROR(load({{"espeak", {{"voice", "klingon-x"}}}}), "has no voice");
  EXPECT_ERROR(load({{"phoneme_id_map", {{"a", {256}}}}}), "has 256 symbols");
  EXPECT_ERROR(load({{"phoneme_id_map", {{"^", nullptr}}}}), "lacks ^");
  EXPECT_ERROR(load({{"speaker_id_map", {{"ann", 3}}}}), "has 3 speakers");
}

TEST_F(PiperSynthesizer, TrainedVoiceStartsEarlyAndFollowsTheSpeed) {
  const auto model = load_speech_model(*ops_, trained_voice(kLjspeech), Precision::int16);
  constexpr std::string_view kText = "The small boat drifted past.";
  const auto synthesizer = model->sentence_synthesizer(*ops_, {});
  std::vector<float> start;
  synthesizer->begin(kText, 0);
  while (start.empty()) ASSERT_TRUE(synthesizer->step(start));
  EXPECT_LT(start.size(), model->abilities().sample_rate / 4);

  const auto usual = static_cast<double>(say(*model, kText).size());
  EXPECT_NEAR(usual / say(*model, kText, {.speed = 1.5}).size(), 1.5, 0.1);
  EXPECT_NEAR(usual / say(*model, kText, {.speed = 0.5}).size(), 0.5, 0.04);
}

}  // namespace
}  // namespace myna::test
