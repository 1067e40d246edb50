#include "shell.h"

namespace myna::test {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::StartsWith;

using Convert = Shell;

constexpr std::string_view kMakeSubtitles =
    R"(printf '1\r\n00:00:01,000 --> 00:00:02,000\r\nHi,\r\nJon.\r\n' > a.srt; )";

TEST_F(Convert, WritesWhatTranscribingAgainWould) {
  output_of(
      "make_talk; echo 'young man, Gentleman' > g.csv; all='-f txt,json,srt,vtt,ass,ttml,lrc,csv,tsv'; "
      "transcribe talk.wav -f json,rttm --speakers none -o saved; transcribe talk.wav $all --replace g.csv "
      "--paragraphs -o fresh/t; "
      "myna convert saved.json $all --replace g.csv --paragraphs -o again/t; diff -r fresh again");
  EXPECT_THAT(file("again/t.txt"), HasSubstr("Gentleman"));
  EXPECT_THAT(file("saved.rttm"), StartsWith("SPEAKER talk 1 0."));
}

TEST_F(Convert, TakesStandardInputFoldersAndSeveralFiles) {
  output_of(std::string(kMakeSubtitles) + "mkdir -p in/deep; cp a.srt man.wav in/deep; cp a.srt b.srt");
  EXPECT_EQ(output_of("iconv -t utf-16 a.srt | myna convert - -f vtt"),
            "WEBVTT\n\n00:00:01.000 --> 00:00:02.000\nHi,\nJon.\n\n");
  EXPECT_EQ(output_of("myna convert a.srt b.srt"), "==> a.srt <==\nHi, Jon.\n==> b.srt <==\nHi, Jon.\n");
  output_of("myna convert in -f html,json --output-dir out");
  EXPECT_THAT(files_in("out"), ElementsAre("deep/a.html", "deep/a.json"));
}

TEST_F(Convert, NamesSpeakers) {
  EXPECT_EQ(output_of(R"(printf '0:01.0 --> 0:02.0\nSpeaker 1: Hi.\n\n0:03.0 --> 0:04.0\nSpeaker 2: Yes?\n' > a.srt
    myna convert --rename 1=Diane --rename 'Speaker 2=Smith, John' a.srt)"),
            "Diane: Hi.\nSmith, John: Yes?\n");
}

TEST_F(Convert, NamesTheCauseOfAFailureAndGoesOn) {
  output_of(std::string(kMakeSubtitles) + "echo 'Dear Sir' > letter.txt");
  expect_error("myna convert man.wav", 1, "man.wav is a recording");
  expect_error("myna convert a.srt --rename 1=Ada", 1, "a.srt: there is no speaker");
  expect_error("myna convert a.srt -o a.srt", 1, "would be overwritten");
  expect_error("myna convert a.srt --replace letter.txt", 1, "letter.txt: line 1");
  expect_error("myna convert letter.txt a.srt --output-dir out", 1, "letter.txt: expected a transcript");
  EXPECT_THAT(files_in("out"), ElementsAre("a.txt"));
}

}  // namespace
}  // namespace myna::test
