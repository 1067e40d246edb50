#include "shell.h"

namespace myna::test {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::StartsWith;

class Talk : public Shell {
 protected:
  static std::string with_talk(std::string_view script) {
    return "talk() { myna talk --asr tiny --llm $smol --tts en_US-ljspeech-medium -l en --temperature 0 -n 12 \"$@\"; "
           "}\n" +
           std::string(script);
  }
};

TEST_F(Talk, AnswersEachTurnAloud) {
  const std::vector<std::string> lines =
      lines_of(output_of(with_talk("make_talk; cat talk.wav | talk -o replies.wav")));
  ASSERT_THAT(lines, ElementsAre(AllOf(StartsWith("You: "), Says("young man")), StartsWith("Myna: "),
                                 AllOf(StartsWith("You: "), Says("he might even")), StartsWith("Myna: ")));
  const std::string said = words_of(lines[1].substr(6));
  EXPECT_THAT(output_of("transcribe replies.wav"), Says(said.substr(0, said.find(' ', 8))));
}

TEST_F(Talk, PlaysTheReplyAndReportsItsDelay) {
  // ALSA's file plug-in stands in for a sound card. It does not keep time, so the silence is dropped as it comes.
  const Outcome outcome = run(with_talk(R"(
      echo 'pcm.default { type file slave.pcm { type null } file "|tr -d \\\\000 > played" format raw }' > alsa.conf
      export ALSA_CONFIG_PATH=$PWD/alsa.conf JACK_DEFAULT_SERVER=none
      talk man.wav --loudspeaker default --stats)"));
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_THAT(outcome.err, HasSubstr("s to reply: silence 0.51"));
  EXPECT_GT(file("played").size(), 20000U);
}

TEST_F(Talk, SaysNothingToSilence) {
  EXPECT_EQ(output_of(with_talk("head -c 64000 /dev/zero | talk --raw s16le -o replies.pcm")), "");
  EXPECT_EQ(file("replies.pcm"), "");
}

TEST_F(Talk, NamesTheCauseOfAFailure) {
  expect_error(with_talk("talk man.wav -o replies.doc"), 2, ".doc");
  expect_error(with_talk("talk man.wav -o absent/replies.wav"), 1, "absent");
  expect_error(with_talk("talk man.wav --microphone 1"), 2, "found both");
  expect_error(with_talk("talk man.wav -o replies.wav --voice nobody"), 1, "nobody");
}

}  // namespace
}  // namespace myna::test
