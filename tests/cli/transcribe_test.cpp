#include <csignal>
#include <nlohmann/json.hpp>

#include "shell.h"

namespace myna::test {
namespace {

using Json = nlohmann::json;
using ::testing::AllOf;
using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Le;
using ::testing::MatchesRegex;
using ::testing::Not;
using ::testing::SizeIs;
using ::testing::StartsWith;

using Transcribe = Shell;

TEST_F(Transcribe, PrintsTheTextAndNothingElse) {
  EXPECT_EQ(words_of(output_of("myna transcribe -m tiny man.wav")), "he was not an ill disposed young man");
  EXPECT_THAT(files_in("."), ElementsAre("man.wav", "might.wav"));
}

TEST_F(Transcribe, GivesSilenceAnEmptyTranscript) {
  EXPECT_EQ(output_of("ffmpeg -f lavfi -i anullsrc=d=5 silence.wav; transcribe silence.wav"), "");
  EXPECT_EQ(Json::parse(output_of("myna transcribe -m tiny silence.wav -f json"))["segments"], Json::array());
}

TEST_F(Transcribe, NamesTheCauseOfAFailure) {
  expect_error("transcribe absent.wav", 1, "absent.wav: No such file");
  expect_error("echo 'Dear Sir' > letter.wav; transcribe letter.wav", 1, "letter.wav");
  expect_error("ffmpeg -f lavfi -i color=d=1 mute.mp4; transcribe mute.mp4", 1, "no audio");
  expect_error("mkdir empty; transcribe empty", 1, "no audio or video files");
  expect_error("transcribe man.wav -m absent.bin", 1, "absent.bin");
  expect_error("transcribe man.wav -m might.wav", 1, "might.wav");
  expect_error("transcribe man.wav might.wav -l klingon", 2, "klingon");
  expect_error("echo 'root ::= (' > bad.gbnf; transcribe man.wav --grammar bad.gbnf", 1, "bad.gbnf");
  expect_error("transcribe man.wav > /dev/full", 1, "No space left");
  expect_error("transcribe man.wav -o might.wav/out.txt", 1, "not a folder");
}

TEST_F(Transcribe, WritesEveryFormatInOneRun) {
  EXPECT_EQ(output_of("make_talk; transcribe talk.wav -f txt,json,srt,vtt -f tsv,csv,lrc,html -o out/t"), "");
  ASSERT_THAT(files_in("out"), ElementsAre("t.csv", "t.html", "t.json", "t.lrc", "t.srt", "t.tsv", "t.txt", "t.vtt"));
  for (const std::string name : {"txt", "json", "srt", "vtt", "tsv", "csv", "lrc"}) {
    EXPECT_THAT(file("out/t." + name), AllOf(Says("young man"), Says("he might even"))) << name;
  }
  EXPECT_THAT(file("out/t.srt"), MatchesRegex("1\n00:00:00,[0-9]+ --> 00:00:0[23],.*\n\n2\n00:00:06,.*"));

  // The page's audio is the recording.
  EXPECT_THAT(file("out/t.html"), AllOf(HasSubstr("<title>talk.wav</title>"), HasSubstr(">young</span>")));
  EXPECT_THAT(output_of("grep -o 'base64,[^\"]*' out/t.html | cut -d, -f2 | base64 -d | transcribe -"),
              Says("young man he might even"));
}

TEST_F(Transcribe, TakesTheFormatFromTheOutputsName) {
  output_of("transcribe man.wav -o man.vtt --max-line-width 12 --max-lines 1");
  EXPECT_THAT(file("man.vtt"), StartsWith("WEBVTT\n"));
  EXPECT_THAT(lines_of(output_of("grep -v -e '-->' man.vtt")), Each(SizeIs(Le(12))));

  output_of("transcribe man.wav -o man.ASS --cue-hold 0 --no-bind-articles; transcribe man.wav -o man.log");
  EXPECT_THAT(output_of("ffmpeg -v error -f ass -i man.ASS -f srt -"), AllOf(HasSubstr(" --> "), Says("young man")));
  EXPECT_THAT(file("man.log"), StartsWith("He was"));
}

TEST_F(Transcribe, RefusesTheExtensionOfAFormatThatItDoesNotWrite) {
  for (const std::string extension : {"sbv", "SSA", "docx", "pdf"})
    expect_error("transcribe man.wav -o man." + extension, 2, "does not write");
  output_of("transcribe man.wav -o man.dfxp --format ttml");
  EXPECT_THAT(file("man.dfxp"), StartsWith("<?xml"));
}

TEST_F(Transcribe, TimesWordsInJsonOnRequest) {
  const Json result = Json::parse(output_of("myna transcribe -m tiny man.wav --format json --word-timestamps"));
  EXPECT_EQ(result["language"], "english");
  EXPECT_NEAR(result["duration"], 2.99, 0.001);
  EXPECT_EQ(result["words"][1]["word"], "was");
  EXPECT_LT(result["words"][1]["start"], result["words"][2]["start"]);
  EXPECT_FALSE(Json::parse(output_of("transcribe man.wav --format json")).contains("words"));
}

TEST_F(Transcribe, KeepsTheRecordingsTimesInARange) {
  const Json late = Json::parse(output_of("make_talk; transcribe talk.wav --offset 0:05 --duration 1000 -f json"));
  EXPECT_THAT(late["text"].get<std::string>(), AllOf(Says("he might even"), Not(Says("young"))));
  EXPECT_NEAR(late["segments"][0]["start"], 6, 0.5);
  EXPECT_NEAR(late["duration"], 9.29, 0.01);
  EXPECT_THAT(output_of("transcribe talk.wav --duration 4"), AllOf(Says("young man"), Not(Says("might"))));

  expect_error("transcribe talk.wav --offset 100", 1, "the offset of 100 s is past its end");
}

TEST_F(Transcribe, PassesOnItsSteering) {
  output_of(R"(printf 'root ::= " "? ("Lights on" | "He was not an ill-disposed old man") "."\r\n' > g.gbnf)");
  EXPECT_EQ(output_of("transcribe man.wav --grammar g.gbnf"), "He was not an ill-disposed old man.\n");
  EXPECT_THAT(output_of("transcribe man.wav --no-vad --beam-size 2 --precision f32 -t 1 -l de,English"),
              Says("young man"));

  const Outcome long_prompt = run("transcribe man.wav --prompt \"$(seq -s ' ' 500)\"");
  EXPECT_EQ(long_prompt.status, 0);
  EXPECT_THAT(long_prompt.err, MatchesRegex("myna: warning: man.wav: .*prompt.*"));
}

TEST_F(Transcribe, LabelsChannelsAsSpeakersInOrderOfTime) {
  output_of(R"(ffmpeg -i man.wav -i might.wav -i man.wav -filter_complex \
      '[0]apad=whole_dur=8[a];[a][2]concat=v=0:a=1[right];
       [1]adelay=4000,apad=whole_dur=11[left];[left][right]join' call.wav)");
  EXPECT_THAT(
      lines_of(output_of("transcribe call.wav --speakers channels")),
      ElementsAre(StartsWith("Speaker 2: He was"), StartsWith("Speaker 1: He might"), StartsWith("Speaker 2: He was")));
}

TEST_F(Transcribe, WritesAnOverheardVoiceOnce) {
  output_of(R"(make_talk; ffmpeg -i talk.wav -af 'pan=stereo|c0=0.1*c0|c1=c0' room.wav)");
  EXPECT_THAT(lines_of(output_of("transcribe room.wav --speakers channels")),
              ElementsAre(StartsWith("Speaker 2: He was"), StartsWith("Speaker 2: He might")));
}

TEST_F(Transcribe, ChoosesAmongTracks) {
  output_of(R"(make_talk; ffmpeg -f lavfi -t 3 -i anullsrc -i man.wav -i talk.wav -map 0 -map 1 -map 2 -c:a flac \
      -filter:a:2 'volume=0:enable=lt(t\,5)' -metadata:s:2 language=eng film.mkv)");
  const Outcome unasked = run("transcribe film.mkv");
  EXPECT_THAT(unasked.out, Says("young man"));
  EXPECT_THAT(unasked.err, HasSubstr("track 1 is silent or unreadable; the other tracks are 1, 3 (eng)"));
  EXPECT_THAT(output_of("transcribe film.mkv --track en"), AllOf(Says("might"), Not(Says("young man"))));
  EXPECT_THAT(lines_of(output_of("transcribe film.mkv --track all")),
              ElementsAre(StartsWith("Speaker 2: He was"), StartsWith("Speaker 3: He might")));
  expect_error("transcribe film.mkv --track 4", 1, "has no audio track \"4\", only 1, 2, 3 (eng)");
}

TEST_F(Transcribe, HearsTheSameWordsInEveryContainer) {
  output_of(R"(mkdir in
      ffmpeg -f lavfi -i color=s=64x64:d=3 -i man.wav -map 0 -map 1 in/video.mp4 -map 1 in/aac.m4a \
        -map 1 in/opus.webm -map 1 -ar 8000 -c:a pcm_mulaw in/mulaw.wav -map 1 -ar 96000 -c:a pcm_s24le in/studio.wav \
        -map 1 -af 'pan=5.1|FC=c0' in/surround.flac -map 1 -af 'pan=stereo|c1=c0' in/one-sided.wav \
        -map 1 -af 'pan=stereo|c0=c0|c1=-1*c0' in/inverted.wav
      transcribe in --output-dir out
      ffmpeg -i man.wav -f wav - | transcribe - --output-dir out
      tail -c +45 man.wav | transcribe - --raw s16le:16000:1 -o out/raw.txt)");
  EXPECT_THAT(files_in("out"), SizeIs(10));
  for (const std::string& name : files_in("out")) {
    EXPECT_EQ(words_of(file("out/" + name)), "he was not an ill disposed young man") << name;
  }
}

TEST_F(Transcribe, GivesWhatIsThereOfARecordingThatWasCutOff) {
  const Outcome outcome = run("make_talk; head -c 150000 talk.wav > cut.wav; transcribe cut.wav");
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.out, Says("young man"));
  EXPECT_THAT(lines_of(outcome.err), ElementsAre(StartsWith("myna: warning: cut.wav")));
}

TEST_F(Transcribe, TellsSeveralFilesApartOnStandardOutput) {
  EXPECT_THAT(
      lines_of(output_of("cp man.wav '[a,b].wav'; cp man.wav ./-é.wav; transcribe might.wav '[a,b].wav' -- -é.wav")),
      ElementsAre("==> might.wav <==", Says("he might"), "==> [a,b].wav <==", Says("young man"),
                  "==> -é.wav <==", Says("young man")));
  const std::vector<std::string> lines = lines_of(output_of("transcribe might.wav man.wav -f json"));
  ASSERT_THAT(lines, SizeIs(2));
  EXPECT_EQ(Json::parse(lines[1])["file"], "man.wav");
}

TEST_F(Transcribe, GoesOnAfterABadFileAndResumes) {
  const Outcome first = run(R"(mkdir -p in/deep; cp man.wav in/a.wav; cp might.wav in/a.WAV; cp man.wav in/deep/c.wav
      echo junk | tee in/b.mp3 in/notes.txt > in/.hidden.wav
      transcribe in --output-dir out)");
  EXPECT_EQ(first.status, 1);
  EXPECT_THAT(lines_of(first.err), ElementsAre(HasSubstr("in/b.mp3")));
  EXPECT_THAT(files_in("out"), ElementsAre("a.WAV.txt", "a.wav.txt", "deep/c.txt"));
  EXPECT_THAT(file("out/a.WAV.txt"), Says("he might"));

  output_of("echo edited > out/a.wav.txt; cp might.wav in/b.mp3; transcribe in --output-dir out --skip-existing");
  EXPECT_EQ(file("out/a.wav.txt"), "edited\n");
  EXPECT_THAT(file("out/b.txt"), Says("he might"));
}

TEST_F(Transcribe, ReadsAListAsWindowsSavesIt) {
  output_of(
      R"(printf '\xEF\xBB\xBFman.wav\r\n\r\n./man.wav\r\nmight.wav' > list; transcribe --files-from list -o out/)");
  EXPECT_THAT(files_in("out"), ElementsAre("man.txt", "might.txt"));
}

TEST_F(Transcribe, NeverOverwritesAnInput) {
  expect_error("transcribe man.wav -o ./man.wav", 1, "is an input");
  expect_error("ln -s man.wav link.txt; transcribe man.wav -o link.txt", 1, "is an input");
  expect_error("transcribe - -o man.wav < man.wav", 1, "is an input");
  expect_error("echo man.wav > man.txt; transcribe --files-from man.txt --output-dir .", 1, "is an input");
}

TEST_F(Transcribe, LeavesTheOldFileWhenInterrupted) {
  // The pipe holds less than is written to it, so the program has begun to read when the signal comes.
  const Outcome outcome = run(R"(mkfifo pipe; echo old > out.txt
      env --default-signal myna transcribe -m tiny --raw s16le pipe -o out.txt &
      exec 3> pipe; cat man.wav might.wav man.wav might.wav >&3
      kill -INT $!; wait $!)");
  EXPECT_EQ(outcome.status, 128 + SIGINT);
  EXPECT_EQ(file("out.txt"), "old\n");
  EXPECT_THAT(files_in("."), ElementsAre("man.wav", "might.wav", "out.txt", "pipe"));
}

TEST_F(Transcribe, EndsQuietlyWhenThePipeCloses) {
  const Outcome outcome = run("exec 3> >(true); wait $!; trap '' PIPE; transcribe man.wav >&3");
  EXPECT_EQ(outcome.status, 128 + SIGPIPE);
  EXPECT_EQ(outcome.err, "");
}

TEST_F(Transcribe, ShowsProgressOnATerminalAndClearsIt) {
  const std::string screen = output_of("TERM=xterm script -qec 'myna transcribe -m tiny man.wav > out.txt' /dev/null");
  EXPECT_THAT(screen, AllOf(HasSubstr("man.wav"), HasSubstr("%"), ::testing::EndsWith("\r\033[K")));
  EXPECT_THAT(file("out.txt"), MatchesRegex("He was[-a-z .]*\n"));
}

TEST_F(Transcribe, TakesAListWithQuotesAndStraySpaces) {
  output_of(R"(cp man.wav 'a b.wav'; cp might.wav ' c.wav'; printf '"a b.wav" \r\n c.wav\n\tman.wav \n' > list
               transcribe --files-from list --output-dir out)");
  EXPECT_THAT(files_in("out"), ElementsAre(" c.txt", "a b.txt", "man.txt"));
}

TEST_F(Transcribe, SaysThatAnOutputWhichItKeepsIsStale) {
  const Outcome outcome =
      run("echo mine > man.txt; touch -d 2001-01-01 man.txt; transcribe man.wav -o man.txt --skip-existing");
  EXPECT_EQ(file("man.txt"), "mine\n");
  EXPECT_EQ(outcome.err, "myna: warning: man.txt is kept, but is older than man.wav\n");
}

}  // namespace
}  // namespace myna::test
