// The shapes expected here are those of whisper.cpp 1.9.3.
#include <nlohmann/json.hpp>

#include "cli/flags.h"
#include "cli/whisper_cli/arguments.h"
#include "cli/whisper_cli/segments.h"
#include "shell.h"

namespace myna::test {
namespace {

using cli::whisper_cli::parse_arguments;
using Json = nlohmann::json;
using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::Field;
using ::testing::HasSubstr;
using ::testing::MatchesRegex;
using ::testing::Not;
using ::testing::StartsWith;

using WhisperCli = Shell;

// In `shape`, '#' is a digit and TEXT is that of man.wav.
auto has_shape(const std::string& shape) {
  std::string pattern;
  for (const char c : shape) {
    if (std::string_view("[().").find(c) != std::string_view::npos) pattern += '\\';
    pattern += c == '#' ? "[0-9]" : std::string{c};
  }
  return MatchesRegex(pattern.replace(pattern.find("TEXT"), 4, "He was not an ill.disposed young man[.]"));
}

TEST_F(WhisperCli, WritesWhisperCppsFilesAndShapes) {
  EXPECT_THAT(output_of("whisper-cli -m tiny -f man.wav -np -ng -fa -t 2 -p 1 -otxt -osrt -ovtt -ocsv -olrc -oj"),
              has_shape("\n[00:00:00.##0 --> 00:00:0#.##0]   TEXT\n"));
  EXPECT_THAT(file("man.wav.txt"), has_shape("TEXT\n"));
  EXPECT_THAT(file("man.wav.srt"), has_shape("1\n00:00:00,##0 --> 00:00:0#,##0\n TEXT\n\n"));
  EXPECT_THAT(file("man.wav.vtt"), has_shape("WEBVTT\n\n00:00:00.##0 --> 00:00:0#.##0\n TEXT\n\n"));
  EXPECT_THAT(file("man.wav.csv"), has_shape("start,end,text\n#+,###0,\" TEXT\"\n"));
  EXPECT_THAT(file("man.wav.lrc"), has_shape("[by:whisper.cpp]\n[00:00.##] TEXT\n"));

  const std::string text = file("man.wav.json");
  EXPECT_EQ(nlohmann::ordered_json::parse(text).dump(1, '\t') + '\n', text);
  const Json json = Json::parse(text);
  EXPECT_EQ(json["model"]["type"], "tiny");
  EXPECT_EQ(json["model"]["text"], Json::parse(R"({"ctx":448, "state":384, "head":6, "layer":4})"));
  EXPECT_EQ(json["params"], Json::parse(R"({"model":"tiny", "language":"en", "translate":false})"));
  EXPECT_EQ(json["result"]["language"], "en");
  EXPECT_THAT(json["transcription"][0]["text"].get<std::string>(), has_shape(" TEXT"));
  EXPECT_GT(json["transcription"][0]["offsets"]["to"], 2000);
}

TEST_F(WhisperCli, PrintsBareTextAndSendsAFormatToStandardOutput) {
  EXPECT_THAT(output_of("whisper-cli -m tiny -nt -np man.wav"), has_shape("\n TEXT"));
  EXPECT_THAT(output_of("whisper-cli -m tiny -f - -otxt -bs 1 < man.wav"), has_shape("TEXT\n"));
  EXPECT_THAT(output_of("printf '%s\\n' -m tiny -olrc -of - man.wav > args; whisper-cli @args"), StartsWith("[by:"));
}

TEST_F(WhisperCli, GivesAWordASegmentWithItsTokens) {
  output_of("make_talk; whisper-cli -m tiny talk.wav -np -ot 5000 -d 9000 -ml 1 -sow -ojf -dtw tiny -of out --vad");
  const Json segments = Json::parse(file("out.json"))["transcription"];
  EXPECT_EQ(segments[1]["text"], " might");
  EXPECT_EQ(segments[1]["offsets"]["from"], segments[0]["offsets"]["to"]);
  EXPECT_NEAR(segments[1]["offsets"]["from"], 6400, 300);
  const Json& token = segments[1]["tokens"][0];
  EXPECT_EQ(token["text"], " might");
  EXPECT_EQ(token["id"], 1062);
  EXPECT_EQ(token["t_dtw"].get<int>() * 10, token["offsets"]["from"]);
  EXPECT_THAT(file("out.json"), Not(HasSubstr("<|")));
}

TEST_F(WhisperCli, DetectsTheLanguageAndStops) {
  const Outcome outcome = run("whisper-cli -m tiny man.wav -dl -pp -oj");
  EXPECT_EQ(outcome.status, 0);
  EXPECT_EQ(outcome.out, "");
  EXPECT_THAT(outcome.err, AllOf(HasSubstr("auto-detected language: en (p = 0.9"), HasSubstr("progress = 100%")));
  EXPECT_EQ(Json::parse(file("man.wav.json"))["result"]["language"], "en");
}

TEST_F(WhisperCli, LabelsTheLouderChannel) {
  EXPECT_THAT(
      output_of("ffmpeg -i man.wav -af 'pan=stereo|c0=0.3*c0|c1=c0' two.wav; whisper-cli -m tiny two.wav -di -np -nt"),
      has_shape("\n(speaker 1) TEXT\n"));
}

TEST_F(WhisperCli, FailsWithWhisperCppsStatuses) {
  expect_error("whisper-cli -m tiny", 2, "no input files");
  expect_error("whisper-cli -m models/absent.bin man.wav", 3, "models/absent.bin");
  expect_error("whisper-cli -m tiny man.wav --grammar 'root ::= ('", 4, "");
  expect_error("whisper-cli man.wav -xyz", 2, "unknown argument: -xyz");
  expect_error("whisper-cli man.wav -l", 2, "-l needs a value");
  expect_error("whisper-cli man.wav -l klingon", 2, "klingon");
  expect_error("whisper-cli man.wav -owts", 2, "-owts");

  const Outcome partial = run("whisper-cli -m tiny -np absent.wav man.wav");
  EXPECT_EQ(partial.status, 1);
  EXPECT_THAT(partial.out, Says("young man"));
}

TEST(WhisperCliFlags, HaveWhisperCppsDefaults) {
  const TranscribeOptions options = parse_arguments({}).request.options;
  EXPECT_THAT(options.languages, ElementsAre("en"));
  EXPECT_EQ(options.search.beam_size, 5);
  EXPECT_TRUE(parse_arguments({}).request.use_vad);
  EXPECT_FALSE(options.suppress_non_speech);
}

TEST(WhisperCliFlags, MapToMynasOptions) {
  const auto arguments = parse_arguments(split(
      "-l DE -tr -t 2 -p 3 -bs -1 -bo 2 -tp 0.1 -nf -tpi 0.4 -mc 0 -ac 512 -et 2.5 -lpt -0.5 -nth 0.25 -sns -tdrz "
      "--prompt -x --carry-initial-prompt --vad -vm v.bin -vt 0.75 -vspd 300 -vsd 400 -vmsd 20 -vp 50 -vo 0.2",
      ' '));
  const TranscribeOptions& options = arguments.request.options;
  const SearchOptions& search = options.search;
  const VadOptions& vad = options.vad.value();
  EXPECT_EQ(std::tuple(arguments.model.threads, arguments.model.vad_model), std::tuple(6, "v.bin"));
  EXPECT_EQ(std::tuple(options.languages.at(0), options.prompt, options.max_context, options.audio_context),
            std::tuple("de", "-x", 0, 512));
  EXPECT_TRUE(options.translate && options.suppress_non_speech &&
              arguments.request.speakers.by() == Speakers::By::turns && options.carry_prompt);
  EXPECT_EQ(std::tuple(search.beam_size, search.best_of, search.temperature, search.temperature_step),
            std::tuple(1, 2, 0.1F, 0));
  EXPECT_EQ(std::tuple(search.min_entropy, search.min_log_probability, search.no_speech_threshold),
            std::tuple(2.5, -0.5, 0.25));
  EXPECT_EQ(std::tuple(vad.threshold, vad.min_speech, vad.min_silence, vad.max_speech, vad.padding),
            std::tuple(0.75, 0.3, 0.4, 20, 0.2));
}

TEST(WhisperCliSegments, AreNeverSplitInsideACharacter) {
  const Segment segment{.end = 3,
                        .tokens = {{.bytes = "<|0.00|>", .special = true},
                                   {.bytes = "\xE6\x97"},
                                   {.bytes = "\xA5", .start = 1},
                                   {.bytes = "本", .start = 2}}};
  EXPECT_THAT(cli::whisper_cli::split_segment(segment, 1, false),
              ElementsAre(AllOf(Field(&Segment::text, "日"), Field(&Segment::end, 2)), Field(&Segment::text, "本")));
  EXPECT_THAT(cli::whisper_cli::split_segment(segment, 2, false), ElementsAre(Field(&Segment::text, "日本")));
}

}  // namespace
}  // namespace myna::test
