#include <fmt/format.h>

#include "cli/shell.h"

namespace myna::test {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using Speak = Shell;

TEST_F(Speak, WhisperUnderstandsItAtAnyPace) {
  for (const char* speed : {"0.8", "1.7"}) {
    EXPECT_THAT(output_of(fmt::format("myna speak Please open the window. --speed {} -o - | transcribe -", speed)),
                Says("please open the window"));
  }
}

TEST_F(Speak, TheSameTextSoundsTheSameHoweverItComes) {
  output_of(R"(myna speak "Good day, Zoë. Go on." -o plain.wav
               printf '\xEF\xBB\xBFGood **day**,\r\nZoë. 😀 Go on.\r\n' > 'a [b].txt'
               myna speak -f 'a [b].txt' -o file.wav
               myna speak -f - -o pipe.wav < 'a [b].txt'
               myna speak "Good day, Zoë. Go on." --seed 1 -o other.wav)");
  EXPECT_TRUE(file("file.wav") == file("plain.wav"));
  EXPECT_TRUE(file("pipe.wav") == file("plain.wav"));
  EXPECT_FALSE(file("other.wav") == file("plain.wav"));
}

TEST_F(Speak, PrintsTheWordsThatItWouldSay) {
  EXPECT_EQ(output_of(R"(printf 'SQL = sequel\nmyna = /maɪnə/\n' > words.txt
                         printf 'Myna owes $5.<!-- No. -->\n\nSQL, 3/4/2025.' |
                           myna speak --print-text --lexicon words.txt -f -
                         myna speak --print-text -l en-GB 3/4/2025)"),
            "/maɪnə/ owes five dollars.\n\nsequel, March fourth, twenty twenty-five.\n"
            "the third of April, twenty twenty-five\n");
}

TEST_F(Speak, SaysTheWordsThatItPrints) {
  output_of(R"(myna speak 'Pay $5 at 8:00.' -o signs.wav
               myna speak "Pay five dollars at eight o'clock." -o words.wav)");
  EXPECT_TRUE(file("signs.wav") == file("words.wav"));
}

TEST_F(Speak, SoundComesBeforeTheTextEnds) {
  EXPECT_THAT(output_of(R"({ echo 'Good morning.'; until [ -s out.wav ]; do sleep 0.05; done; echo 'Thank you.'; } |
                             myna speak -f - -o - > out.wav
                           transcribe out.wav)"),
              Says("good morning thank you"));
}

TEST_F(Speak, AFileHasItsTypeRateAndLength) {
  const auto lines = lines_of(output_of(R"(for name in a.wav a.MP3 a.flac a.opus; do
      myna speak Hello. --rate 24000 -o $name
      ffprobe -v error -show_entries stream=codec_name,sample_rate,duration -of csv=p=0 $name
    done)"));
  ASSERT_THAT(lines, ElementsAre(HasSubstr("pcm_s16le,24000,"), HasSubstr("mp3,24000,"), HasSubstr("flac,24000,"),
                                 HasSubstr("opus,48000,")));
  const auto seconds = [](const std::string& line) { return std::stod(line.substr(line.rfind(',') + 1)); };
  for (const std::string& line : lines) EXPECT_NEAR(seconds(line), seconds(lines[0]), 0.1);
}

TEST_F(Speak, AFailureNamesItsCauseAndKeepsTheOldFile) {
  output_of("echo old > a.wav");
  expect_error("myna speak -o a.wav", 2, "either TEXT or -f FILE");
  expect_error("myna speak Hi -o a.xyz", 2, "flac, wav or pcm");
  expect_error("myna speak Hi --speed 9 -o a.wav", 2, "--speed");
  expect_error("myna speak -f a.wav -o ./a.wav", 2, "would replace the text");
  expect_error("myna speak Hi --voice man.wav -o man.wav", 2, "would replace the voice");
  expect_error("myna speak Hi --loudspeaker 0 -o a.wav", 2, "--loudspeaker and -o conflict");
  expect_error("myna speak '' -o a.wav", 1, "nothing that can be pronounced");
  expect_error("myna speak '😀 ...' -o -", 1, "nothing that can be pronounced");
  expect_error("myna speak -f man.wav -o a.wav", 1, "man.wav is not UTF-8");
  expect_error(R"(printf 'caf\xE9' | myna speak -f - -o a.wav)", 1, "not UTF-8");
  expect_error("myna speak Hi --voice nobody -o a.wav", 1, "found \"nobody\"");
  expect_error("myna speak Hi --voice man.wav -o a.wav", 1, "cannot speak in a cloned voice");
  expect_error("myna speak Hi -o absent/a.wav", 1, "cannot write absent/a.wav");
  expect_error("myna speak Hi -o /dev/full", 1, "No space left");
  EXPECT_EQ(file("a.wav"), "old\n");
  EXPECT_THAT(files_in("."), ElementsAre("a.wav", "man.wav", "might.wav"));
}

TEST_F(Speak, TheCheckCountsWordErrors) {
  EXPECT_EQ(output_of("echo 'Please open the window. I have 2 brothers.' | myna voices check -f - --asr tiny -l en"),
            "Word error rate: 0.0% (0 of 8 words)\n");
  const Outcome garbled = run("echo 'Eye sea ewe.' | myna voices check -f - --asr tiny -l en --max-wer 5");
  EXPECT_EQ(garbled.status, 1);
  EXPECT_THAT(garbled.out, HasSubstr("said:  Eye sea ewe.\nheard: "));
}

}  // namespace
}  // namespace myna::test
