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

  // A sound card that takes time to play, and `await WORDS`, which waits for them in the file `screen`.
  static std::string with_slow_card(std::string_view script) {
    return with_talk(R"sh(
        echo 'while [ "$(head -c 16384 | wc -c)" != 0 ]; do sleep 0.05; done' > card
        echo 'pcm.default { type file slave.pcm { type null } file "|sh card" format raw }' > alsa.conf
        export ALSA_CONFIG_PATH=$PWD/alsa.conf JACK_DEFAULT_SERVER=none
        await() { timeout 200 sh -c "until grep -qs '$1' screen; do sleep 0.02; done"; })sh" +
                     std::string(script));
  }
};

TEST_F(Talk, AnswersEachTurnAloud) {
  const std::vector<std::string> lines =
      lines_of(output_of(with_talk("make_talk; cat talk.wav | talk -o replies.wav")));
  ASSERT_THAT(lines, ElementsAre(AllOf(StartsWith("You: "), Says("young man")), StartsWith("Myna: "),
                                 AllOf(StartsWith("You: "), Says("he might even")), StartsWith("Myna: ")));
  const std::string said = words_of(lines[1].substr(6));
  ASSERT_NE(said, "");
  // The first word is the one that a small recogniser most often mishears.
  const std::string later = said.substr(said.find(' ') + 1);
  EXPECT_THAT(output_of("transcribe replies.wav"), Says(later.substr(0, later.find(' ', 6))));
}

TEST_F(Talk, PlaysTheReplyAndReportsItsDelay) {
  // ALSA's file plug-in stands in for a sound card. It does not keep time, so the silence is dropped as it comes.
  const Outcome outcome = run(with_talk(R"(
      echo 'pcm.default { type file slave.pcm { type null } file "|tr -d \\\\000 > played" format raw }' > alsa.conf
      export ALSA_CONFIG_PATH=$PWD/alsa.conf JACK_DEFAULT_SERVER=none
      talk man.wav --loudspeaker default --pause 0.5 --stats)"));
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_THAT(outcome.err, HasSubstr("s to reply: silence 0.51"));
  EXPECT_GT(file("played").size(), 20000U);
}

TEST_F(Talk, EnterInterruptsAReply) {
  const Outcome outcome = run(with_slow_card(R"(
      export -f talk
      export SHELL=$BASH smol
      { await Myna: && echo && await interrupted; } | script -qefc 'talk man.wav --speed 0.25' screen)"));
  EXPECT_EQ(outcome.status, 0) << outcome.out;
  EXPECT_THAT(outcome.out, HasSubstr("[interrupted]"));
}

TEST_F(Talk, AReplyGoesOnWhileItsStreamIsOpenButSendsNothing) {
  const Outcome outcome = run(with_slow_card(R"(
      { tail -c +45 man.wav; head -c 32000 /dev/zero; await 'to reply'; } |
        talk --raw s16le --pause 0.5 --stats -n 30 --repetition-penalty 2 -s 'Tell a long story.' 2> screen)"));
  EXPECT_EQ(outcome.status, 0) << outcome.out << file("screen");
}

TEST_F(Talk, SaysNothingToSilence) {
  EXPECT_EQ(output_of(with_talk("head -c 64000 /dev/zero | talk --raw s16le -o replies.pcm")), "");
  EXPECT_EQ(file("replies.pcm"), "");
}

TEST_F(Talk, NamesTheCauseOfAFailure) {
  expect_error(with_talk("talk man.wav -o replies.doc"), 2, ".doc");
  expect_error(with_talk("talk man.wav -o absent/replies.wav"), 1, "absent");
  expect_error(with_talk("talk man.wav -o ./man.wav"), 2, "would replace the input");
  expect_error(with_talk("talk man.wav --voice might.wav -o might.wav"), 2, "would replace the voice");
  expect_error(with_talk("talk man.wav --microphone 1"), 2, "found both");
  expect_error(with_talk("talk man.wav -o replies.wav --voice nobody"), 1, "nobody");
}

}  // namespace
}  // namespace myna::test
