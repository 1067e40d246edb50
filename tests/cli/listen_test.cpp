#include <nlohmann/json.hpp>

#include "shell.h"

namespace myna::test {
namespace {

using Json = nlohmann::json;
using ::testing::ElementsAre;
using ::testing::MatchesRegex;
using ::testing::SizeIs;

using Listen = Shell;
using Vad = Shell;

TEST_F(Listen, PrintsEachPhraseOnce) {
  EXPECT_THAT(lines_of(output_of("make_talk; cat talk.wav | listen")),
              ElementsAre(Says("young man"), Says("he might even")));
}

TEST_F(Listen, GuessesThenCommitsWhileTheStreamIsOpen) {
  // Each part of the audio is sent only once the caption of the part before has come.
  const std::vector<std::string> lines = lines_of(output_of(R"(mkfifo in out
      listen - --raw s16le --json --word-timestamps < in > out &
      exec 3> in 4< out
      head -c 64044 man.wav | tail -c +45 >&3
      read -r guess <&4; echo "$guess"
      tail -c +64045 man.wav >&3; head -c 48000 /dev/zero >&3
      grep -m 1 committed <&4
      exec 3>&-; wait $!)"));
  ASSERT_THAT(lines, SizeIs(2));
  EXPECT_EQ(Json::parse(lines[0])["type"], "tentative");
  const Json committed = Json::parse(lines[1]);
  EXPECT_THAT(committed["text"].get<std::string>(), Says("young man"));
  EXPECT_NEAR(committed["end"], 2.8, 0.4);
  EXPECT_EQ(committed["words"][1]["word"], "was");
}

TEST_F(Listen, FinishesTheLastPhraseWhenInterrupted) {
  EXPECT_THAT(output_of(R"(mkfifo in out
      env --default-signal myna listen -m tiny -l en --raw s16le --json < in > out &
      exec 3> in 4< out
      head -c 64044 man.wav | tail -c +45 >&3
      read -r guess <&4; kill -INT $!
      grep committed <&4; wait $!)"),
              Says("he was"));
}

TEST_F(Listen, TakesASocketOnStandardInputForAPipe) {
  expect_error(R"(python3 -c 'import os, socket
ours, theirs = socket.socketpair()
ours.close()
os.dup2(theirs.fileno(), 0)
os.execvp("myna", ["myna", "listen", "-m", "tiny", "--raw", "s16le"])')",
               1, "standard input: expected audio or video, but it is empty");
}

TEST_F(Listen, NamesTheCauseOfAFailure) {
  expect_error("echo 'Dear Sir' | listen", 1, "standard input");
  expect_error("listen - --microphone 1", 2, "found both");
}

TEST_F(Vad, PrintsTheSpansOfSpeech) {
  EXPECT_THAT(lines_of(output_of("make_talk; myna vad talk.wav --min-silence 0.5")),
              ElementsAre(MatchesRegex("0\\.[0-9]{3}\t[23]\\.[0-9]{3}"), MatchesRegex("6\\.[0-9]{3}\t9\\.[0-9]{3}")));
  EXPECT_THAT(lines_of(output_of("myna vad talk.wav --min-silence 5")), SizeIs(1));
  EXPECT_NEAR(Json::parse(output_of("myna vad - --json --offset 4 --min-silence 0.5 < talk.wav"))["start"], 6.2, 0.3);
  // The pipe stays open until most spans are out, so they must not wait for its end.
  EXPECT_THAT(lines_of(output_of(R"(: > spans
    { ffmpeg -stream_loop 3 -i talk.wav -af apad=pad_dur=5 -f s16le -
      until (($(wc -l < spans) >= 4)); do sleep 0.05; done; } | myna vad - --raw s16le --min-silence 0.5 > spans
    cat spans)")),
              SizeIs(testing::Ge(5)));
  expect_error("myna vad absent.wav", 1, "absent.wav");
}

}  // namespace
}  // namespace myna::test
