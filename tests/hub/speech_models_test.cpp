#include "hub/mock_hub.h"
#include "hub/model_names.h"
#include "hub/model_stubs.h"
#include "hub/speech_names.h"

namespace myna::test {
namespace {

namespace fs = std::filesystem;
using ::testing::ElementsAre;
using ::testing::IsEmpty;
using ::testing::Key;

class SpeechModels : public HubTest {
 protected:
  // Also checks that the model, once cached, needs no request.
  fs::path find(std::string_view name, ModelRole kind = ModelRole::speech) {
    fs::path path = resolve_model(kind, name, settings_);
    hub_.take_requests();
    EXPECT_EQ(resolve_model(kind, name, settings_), path);
    EXPECT_THAT(hub_.take_requests(), IsEmpty()) << name;
    return path;
  }

  std::vector<std::string> listing(ModelRole kind) const {
    std::vector<std::string> names;
    for (const CachedModel& model : cached_models(settings_)) {
      if (model.kind == kind) names.push_back(model.short_name.empty() ? model.name : model.short_name);
    }
    return names;
  }
};

TEST_F(SpeechModels, APiperVoiceIsTwoFilesOfALargeRepository) {
  const std::string amy = "en/en_US/amy/x_low/en_US-amy-x_low.onnx",
                    tugao = "pt/pt_PT/tugão/high/pt_PT-tugão-high.onnx";
  hub_.publish("rhasspy/piper-voices",
               {{amy, "a"}, {amy + ".json", stub_piper_config()}, {tugao, "t"}, {tugao + ".json", "[]"}});
  const fs::path path = find("en_US-amy-x_low");
  EXPECT_EQ(path.filename(), "en_US-amy-x_low.onnx");
  EXPECT_EQ(resolve_any_model("en_US-amy-x_low", settings_), path);
  EXPECT_EQ(files_in(path.parent_path()).size(), 2);
  pull_model("pt_PT-tugão-high", settings_);
  EXPECT_THAT(listing(ModelRole::speech), ElementsAre("en_US-amy-x_low", "pt_PT-tugão-high"));

  EXPECT_EQ(remove_model("en_US-amy-x_low", settings_), 1 + stub_piper_config().size());
  EXPECT_THAT(listing(ModelRole::speech), ElementsAre("pt_PT-tugão-high"));
  EXPECT_ERROR(find("en_US-nobody-low"), "no such Piper voice");
  EXPECT_ERROR(find("en_US-amy"), "a Piper voice such as");
  EXPECT_ERROR(find("en_US-amy-x_low", ModelRole::transcription), "unknown model");
  EXPECT_ERROR(find("voices/amy.onnx"), "cannot open the model");
}

TEST_F(SpeechModels, KokoroIsOneNetworkAndAFileForEachVoice) {
  hub_.publish(std::string(kKokoroRepository), {{"config.json", R"({"model_type": "style_text_to_speech_2"})"},
                                                {kKokoroFile, "n"},
                                                {"onnx/model_q4.onnx", "q"},
                                                {"voices/af_sky.bin", "s"},
                                                {"voices/bf_emma.bin", "e"}});
  EXPECT_EQ(files_in(find("kokoro").parent_path()).size(), 1);
  const fs::path voice = find(kokoro_voice_address("bf_emma"));
  EXPECT_EQ(voice.filename(), "bf_emma.bin");
  EXPECT_EQ(files_in(voice.parent_path()).size(), 1);
  EXPECT_THAT(listing(ModelRole::speech), ElementsAre("kokoro"));
}

TEST_F(SpeechModels, AQwenFolderHoldsItsCodec) {
  const std::string codec = R"({"model_type": "qwen3_tts_tokenizer_12hz"})";
  hub_.publish("Qwen/Qwen3-TTS-Tokenizer-12Hz", {{"config.json", codec}, {"model.safetensors", "c"}});
  hub_.publish("Qwen/Qwen3-TTS-12Hz-0.6B-Base", {{"config.json", R"({"model_type": "qwen3_tts"})"},
                                                 {"vocab.json", "v"},
                                                 {"merges.txt", "m"},
                                                 {"model.safetensors", "t"},
                                                 {"README.md", "r"},
                                                 {"speech_tokenizer/config.json", codec},
                                                 {"speech_tokenizer/model.safetensors", "c"}});
  EXPECT_THAT(
      files_in(find("qwen3-tts-0.6b-base", ModelRole::codec)),
      ElementsAre(Key("config.json"), Key("speech_tokenizer/config.json"), Key("speech_tokenizer/model.safetensors")));
  EXPECT_THAT(listing(ModelRole::speech), IsEmpty());
  EXPECT_EQ(files_in(find("qwen3-tts-0.6b-base")).size(), 6);
  EXPECT_EQ(files_in(find("qwen3-tts-codec", ModelRole::codec)).size(), 2);
  EXPECT_THAT(listing(ModelRole::speech), ElementsAre("qwen3-tts-0.6b-base"));
  EXPECT_THAT(listing(ModelRole::codec), ElementsAre("qwen3-tts-codec"));

  EXPECT_ERROR(find("Qwen/Qwen3-TTS-Tokenizer-12Hz"), "it is a codec model, expected a speech model");
  EXPECT_ERROR(find("Qwen/Qwen3-TTS-12Hz-0.6B-Base", ModelRole::language), "it is a speech model, expected a language");
  EXPECT_ERROR(find("openai/whisper-tiny"), "it is a transcription model, expected a speech model");
}

TEST_F(SpeechModels, ATalkersGgufComesWithTheMostExactCodec) {
  hub_.publish("me/port", {{"qwen-talker-0.6b-base-Q4_K_M.gguf", stub_gguf("qwen3-tts", "4")},
                           {"qwen-talker-0.6b-base-Q8_0.gguf", stub_gguf("qwen3-tts", "8")},
                           {"qwen-tokenizer-12hz-Q8_0.gguf", stub_gguf("qwen3-tts-tokenizer", "8")},
                           {"qwen-tokenizer-12hz-F32.gguf", stub_gguf("qwen3-tts-tokenizer", "32")}});
  const fs::path talker = find("me/port:Q8_0");
  EXPECT_THAT(files_in(talker.parent_path()),
              ElementsAre(Key(talker.filename().string()), Key("qwen-tokenizer-12hz-F32.gguf")));
  EXPECT_EQ(find("me/port").filename(), "qwen-talker-0.6b-base-Q4_K_M.gguf");
  EXPECT_EQ(pull_model("me/port", settings_).filename(), "qwen-talker-0.6b-base-Q4_K_M.gguf");
  EXPECT_EQ(find("me/port:Q8_0", ModelRole::codec).filename(), "qwen-tokenizer-12hz-Q8_0.gguf");
  remove_model("me/port:Q8_0", settings_);
  EXPECT_THAT(listing(ModelRole::speech), ElementsAre("me/port:qwen-talker-0.6b-base-Q4_K_M.gguf"));

  hub_.publish("me/half", {{"qwen3-tts-0.6b-f16.gguf", "t"}});
  EXPECT_ERROR(find("me/half"), "no codec beside it");
}

}  // namespace
}  // namespace myna::test
