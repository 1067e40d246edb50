#include "cli/shell.h"
#include "tts/code_file.h"
#include "tts/qwen/recorded_models.h"
#include "tts/voice_file.h"

namespace myna::test {
namespace {

using ::testing::HasSubstr;

// The folders `base` and `presets` hold tiny Qwen3-TTS models with random weights.
class QwenCommands : public Shell {
 protected:
  QwenCommands() {
    write_tiny_qwen(path_of("base"), "base");
    write_tiny_qwen(path_of("presets"), "custom_voice");
    setenv("MYNA_VOICES", path_of("voices").c_str(), 1);
  }
};

TEST_F(QwenCommands, ASavedVoiceSoundsAsItsClipDoes) {
  // A model with random weights may run on, which brings a warning.
  output_of(R"(exec 2>warnings
               myna voices save "Zoë 2" man.wav -m base --asr tiny
               myna speak Hi -m base --voice "Zoë 2" -o saved.wav
               myna speak Hi -m base --voice man.wav --asr tiny -o clip.wav
               myna speak Hi -m base --voice might.wav --vector-only -o other.wav)");
  EXPECT_THAT(read_voice_file(path_of("voices/Zoë 2.voice")).transcript, Says("young man"));
  EXPECT_TRUE(file("saved.wav") == file("clip.wav"));
  EXPECT_FALSE(file("saved.wav") == file("other.wav"));

  EXPECT_THAT(output_of("myna voices"), ::testing::EndsWith("\nZoë 2\tsaved\n"));
  EXPECT_THAT(output_of("myna voices list -m presets"), HasSubstr("\tpreset\nZoë 2\tsaved\n"));
  expect_error("myna voices save 'Zoë 2' might.wav -m base", 1, "--force replaces it");
  expect_error("myna voices save copy 'voices/Zoë 2.voice' --transcript Hi", 2, "need a clip");
  EXPECT_EQ(output_of("myna voices remove 'Zoë 2'"), "Removed Zoë 2\n");
  expect_error("myna voices remove 'Zoë 2'", 1, "no saved voice");
}

TEST_F(QwenCommands, OnlyAFileWaitsForARunawayToBeSaidAgain) {
  write_tiny_qwen(path_of("endless"), "custom_voice", {{"codec_head", 0}});
  const Outcome outcome = run(R"(myna speak no -m endless -o held.pcm
                                 myna speak no -m endless --format pcm -o - > live.pcm)");
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(lines_of(outcome.err),
              testing::AllOf(testing::SizeIs(2),
                             testing::Each(HasSubstr("warning: the model did not come to a proper end of \"no.\""))));
  EXPECT_EQ(file("held.pcm").size(), file("live.pcm").size());
  EXPECT_FALSE(file("held.pcm") == file("live.pcm"));
}

TEST_F(QwenCommands, AnUnfitClipGetsAClearResult) {
  output_of(R"(ffmpeg -f lavfi -i anullsrc -t 3 silent.wav
               ffmpeg -f lavfi -i sine -t 3 tone.wav
               ffmpeg -i man.wav -ss 1 -t 0.4 short.wav
               ffmpeg -stream_loop 14 -i man.wav long.wav)");
  expect_error("myna voices save a silent.wav -m base", 1, "silent.wav: expected speech");
  expect_error("myna voices save a tone.wav -m base --asr tiny", 1, "heard no words");
  expect_error("myna voices save a short.wav -m base", 1, "at least 1 s");
  expect_error("myna voices save a long.wav -m base --transcript Hi", 1, "at most 30 s");
  const Outcome cut = run("myna voices save a long.wav -m base --vector-only");
  EXPECT_EQ(cut.status, 0);
  EXPECT_THAT(cut.err, HasSubstr("using only its first"));
}

TEST_F(QwenCommands, TheCodecGoesThereAndBack) {
  output_of(R"(myna codec encode man.wav --duration 0.8 -m base -o codes.npy
               myna codec decode codes.npy -m base --chunk-frames 3 -o a.pcm
               myna codec decode - -m base/speech_tokenizer --chunk-frames 0 -o b.pcm < codes.npy)");
  EXPECT_EQ(codes_from_npy(file("codes.npy"), 16, 64).size(), 10 * 16);
  EXPECT_EQ(file("a.pcm").size(), 10 * 1920 * 2);
  EXPECT_EQ(file("b.pcm").size(), 10 * 1920 * 2);
  expect_error(R"({ head -c -4 codes.npy; printf '\0\1\0\0'; } | myna codec decode - -m base -o c.wav)", 1,
               "found 256 at [9, 15]");
  expect_error("myna codec decode man.wav -m base -o c.wav", 1, "man.wav: expected a .npy file");
}

}  // namespace
}  // namespace myna::test
