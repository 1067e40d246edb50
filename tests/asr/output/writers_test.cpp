#include "asr/output/writers.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>
#include <random>

#include "asr/output/fields.h"
#include "segments.h"
#include "text/utf8.h"

namespace myna::test {
namespace {

using enum TranscriptFormat;
using Json = nlohmann::json;
using ::testing::HasSubstr;
using ::testing::Not;

std::vector<Segment> two_sentences() { return {spoken(" Good morning.", 1, 0.5), spoken(" Come in.", 3661, 0.625)}; }
std::vector<Segment> call() { return {said_by(0, spoken(" Hello?", 0, 1)), said_by(1, spoken(" Hi.", 1, 1))}; }

std::size_t count_of(std::string_view part, std::string_view text) {
  std::size_t count = 0;
  for (std::size_t at = text.find(part); at != std::string_view::npos; at = text.find(part, at + 1)) ++count;
  return count;
}

TEST(Writers, GiveEachFormatItsShape) {
  EXPECT_EQ(written(txt, two_sentences()), "Good morning.\nCome in.\n");
  EXPECT_EQ(written(srt, two_sentences()),
            "1\n00:00:01,000 --> 00:00:02,500\nGood morning.\n\n2\n01:01:01,000 --> 01:01:02,750\nCome in.\n\n");
  EXPECT_EQ(written(vtt, two_sentences()),
            "WEBVTT\n\n00:00:01.000 --> 00:00:02.500\nGood morning.\n\n01:01:01.000 --> 01:01:02.750\nCome in.\n\n");
  EXPECT_EQ(written(tsv, two_sentences()), "start\tend\ttext\n1000\t2000\tGood morning.\n3661000\t3662250\tCome in.\n");
  EXPECT_EQ(written(csv, two_sentences()),
            "start,end,text\n1000,2000,\"Good morning.\"\n3661000,3662250,\"Come in.\"\n");
  EXPECT_EQ(written(lrc, two_sentences()), "[00:01.00]Good morning.\n[61:01.00]Come in.\n");
  EXPECT_THAT(written(ass, two_sentences()),
              ::testing::EndsWith("Effect, Text\nDialogue: 0,0:00:01.00,0:00:02.50,Default,,0,0,0,,Good morning.\n"
                                  "Dialogue: 0,1:01:01.00,1:01:02.75,Default,,0,0,0,,Come in.\n"));
  EXPECT_THAT(written(ttml, two_sentences()), HasSubstr(R"(<p begin="01:01:01.000" end="01:01:02.750">Come in.</p>)"));
}

TEST(Writers, TtmlNamesTheLanguageOfItsText) {
  EXPECT_THAT(written(ttml, two_sentences(), {}, {.language = "de"}), HasSubstr(R"(xml:lang="de")"));
  EXPECT_THAT(written(ttml, two_sentences(), {}, {.language = "de", .translated = true}),
              HasSubstr(R"(xml:lang="en")"));
}

TEST(Writers, HoldNoCuePastTheRecordingsEnd) {
  EXPECT_THAT(written(srt, two_sentences(), {}, {.end = 3662.4}), HasSubstr("--> 01:01:02,400\n"));
}

TEST(Writers, GiveSilenceAValidEmptyFile) {
  EXPECT_EQ(written(txt, {}), "");
  EXPECT_EQ(written(srt, {}), "");
  EXPECT_EQ(written(vtt, {}), "WEBVTT\n\n");
  EXPECT_EQ(written(json, {}, {.words = true}, {.end = 2}),
            R"({"task":"transcribe","language":"","duration":2.0,"text":"","segments":[],"words":[]})"
            "\n");
  EXPECT_THAT(written(html, {}), HasSubstr("No speech"));
}

TEST(Writers, StreamAllButJsonHtmlTtmlAndRttm) {
  for (const FormatInfo& info : transcript_formats()) {
    const auto writer = info.make_writer({});
    for (const Segment& segment : two_sentences()) writer->add(segment);
    const bool waits = info.format == json || info.format == html || info.format == ttml || info.format == rttm;
    EXPECT_EQ(count_of("morning", writer->take()), waits ? 0 : 1) << info.name;
  }
}

TEST(Writers, ShowSpeakers) {
  const OutputOptions options{.speakers = true};
  EXPECT_EQ(written(txt, call(), options), "Speaker 1: Hello?\nSpeaker 2: Hi.\n");
  EXPECT_EQ(written(tsv, call(), options), "start\tend\tspeaker\ttext\n0\t1000\t1\tHello?\n1000\t2000\t2\tHi.\n");
  EXPECT_THAT(written(srt, call(), options), HasSubstr("\nSpeaker 2: Hi.\n"));
  EXPECT_THAT(written(vtt, call(), options), HasSubstr("\n<v Speaker 2>Hi.\n"));
  EXPECT_THAT(written(ass, call(), options), HasSubstr(",Speaker 2,0,0,0,,Speaker 2: Hi.\n"));
  EXPECT_THAT(written(ttml, call(), options), HasSubstr(">Speaker 2: Hi.</p>"));
  EXPECT_THAT(written(lrc, call(), options), HasSubstr("]Speaker 2: Hi.\n"));
  EXPECT_THAT(written(html, call(), options), HasSubstr(">Speaker 2</b>"));
  EXPECT_EQ(Json::parse(written(json, call(), options))["segments"][1]["speaker"], 2);
}

TEST(Writers, ShowTurns) {
  const std::vector<Segment> turns{ending_turn(spoken(" Ready?")), spoken(" Yes.", 0.3)};
  EXPECT_EQ(written(txt, turns), "Ready? [SPEAKER_TURN]\nYes.\n");
  EXPECT_THAT(written(html, turns), HasSubstr("Next speaker"));
  EXPECT_EQ(Json::parse(written(json, turns))["segments"][0]["speaker_turn_next"], true);
}

TEST(Writers, JsonHasOpenAisFields) {
  std::vector<Segment> segments = two_sentences();
  segments[1].tokens = {{.id = 7}, {.id = 9}};
  segments[1].window_start = 3660;
  segments[1].average_log_probability = -0.3F;
  const Json result = Json::parse(written(json, segments, {.words = true}, {.language = "de", .end = 4000}));
  EXPECT_EQ(result["language"], "german");
  EXPECT_EQ(result["duration"], 4000);
  EXPECT_EQ(result["text"], "Good morning. Come in.");
  EXPECT_EQ(result["words"].size(), 4);
  EXPECT_EQ(result["words"][1], Json::parse(R"({"word":"morning.","start":1.5,"end":2,"probability":0.9})"));
  EXPECT_EQ(result["segments"][1], Json::parse(R"({
      "id":1, "seek":366000, "start":3661, "end":3662.25, "text":" Come in.", "tokens":[7,9], "temperature":0,
      "avg_logprob":-0.3, "compression_ratio":0, "no_speech_prob":0, "language":"en",
      "words":[{"word":"Come","start":3661,"end":3661.625,"probability":0.9},
               {"word":"in.","start":3661.625,"end":3662.25,"probability":0.9}]})"));
}

TEST(Writers, JsonOfATranslationIsEnglish) {
  const Json result = Json::parse(written(json, two_sentences(), {}, {.language = "de", .translated = true}));
  EXPECT_EQ(result["task"], "translate");
  EXPECT_EQ(result["language"], "english");
  EXPECT_FALSE(result.contains("words"));
}

TEST(Writers, PageEmbedsItsAudioAndMarksDoubtfulWords) {
  std::vector<Segment> segments = two_sentences();
  segments[0].words[1].probability = 0.2F;
  const std::string page = written(html, segments, {}, {.start = 0.5, .mp3 = "\xFF\xFB\x90x"});
  EXPECT_THAT(page, HasSubstr(R"(data-start="0.500" src="data:audio/mpeg;base64,//uQeA==")"));
  EXPECT_THAT(page, HasSubstr(R"(data-start="1.500" data-end="2.000" class="doubtful" title="20% sure">morning.<)"));
  EXPECT_EQ(count_of("class=\"doubtful\"", page), 1);
  EXPECT_THAT(page, Not(HasSubstr("://")));
}

TEST(Fields, RoundTimesWithCarry) {
  EXPECT_EQ(clock_time(3599.9996, ','), "01:00:00,000");
  EXPECT_EQ(clock_time(360000, '.'), "100:00:00.000");
  EXPECT_EQ(lyrics_time(59.9999), "01:00.00");
}

TEST(Fields, CellsSurviveASpreadsheet) {
  EXPECT_EQ(csv_cell(R"(He said "no, thanks")"), R"("He said ""no, thanks""")");
  EXPECT_EQ(tsv_cell(R"("No," he said)"), R"("""No,"" he said")");
  EXPECT_EQ(tsv_cell(R"(He said "no")"), R"(He said "no")");
  for (const std::string formula : {"=1+1", "+1", "-1", "@SUM(A1)"}) {
    EXPECT_THAT(written(csv, {spoken(" " + formula)}), HasSubstr(",\"'" + formula + "\"\n"));
    EXPECT_THAT(written(tsv, {spoken("\t" + formula)}), HasSubstr("\t'" + formula + "\n"));
  }
}

TEST(Fields, MarkupStaysText) {
  EXPECT_EQ(vtt_text("<b> R&D --> &lt;"), "&lt;b&gt; R&amp;D --&gt; &amp;lt;");
  EXPECT_EQ(html_text(R"("><script>)"), "&quot;&gt;&lt;script&gt;");
  EXPECT_EQ(srt_text("<i>a</i> --> {\\an8} 1 < 2 & 3"), "<\u2060i>a<\u2060/i> --\u2060> {\u2060\\an8} 1 < 2 & 3");
  EXPECT_EQ(ass_text("{\\an8}a\\Nb\\\nc"), "\\{\u2060\\\u2060an8}a\\\u2060Nb\\\u2060\\Nc");
  EXPECT_EQ(ttml_text("<br/>&\uFFFF\n]]>"), "&lt;br/&gt;&amp;\uFFFD<br/>]]&gt;");
  EXPECT_EQ(lrc_text("[00:10.00] [Music]"), "[\u206000:10.00] [Music]");
}

std::string awkward_text(std::mt19937& random) {
  constexpr std::array kParts{" ",    "|",   "a", "\n\n",   "\r",   "\t",   "\"",   ",",  "=",    "<i>", "</script>",
                              "&amp", "-->", "é", "\u2028", "日本", "\xE6", "\xFF", "\\", "\x1B", "{}"};
  std::string text = " x";
  for (std::size_t count = random() % 25; count > 0; --count) text += kParts.at(random() % kParts.size());
  return text;
}

TEST(WritersProperty, NoTextBreaksAFormat) {
  std::mt19937 random(3);
  const std::size_t scripts = count_of("</script>", written(html, {}));
  for (int trial = 0; trial < 100; ++trial) {
    const std::vector<Segment> segments{spoken(awkward_text(random)), spoken(awkward_text(random), 20)};
    const OutputOptions named{.name = awkward_text(random), .words = true};
    for (const FormatInfo& info : transcript_formats()) {
      const std::string text = written(info.format, segments, named);
      EXPECT_TRUE(is_valid_utf8(text)) << info.name;
      EXPECT_EQ(text.find_first_of("\r\x1B"), std::string::npos) << info.name;
    }
    EXPECT_EQ(Json::parse(written(json, segments, named))["segments"][1]["text"], valid_utf8(segments[1].text));
    EXPECT_EQ(count_of("\n", written(txt, segments)), 2);
    EXPECT_EQ(count_of("\n", written(csv, segments)), 3);
    EXPECT_EQ(count_of("\"", written(csv, segments)) % 2, 0);
    EXPECT_EQ(count_of("\t", written(tsv, segments)), 6);
    EXPECT_EQ(count_of("-->", written(srt, segments)), count_of("\n\n", written(srt, segments)));
    EXPECT_EQ(count_of("-->", written(vtt, segments)) + 1, count_of("\n\n", written(vtt, segments)));
    EXPECT_EQ(count_of("<", written(vtt, segments)), 0);
    const std::string events = written(ass, segments).substr(written(ass, {}).size());
    EXPECT_EQ(count_of("\n", events), count_of("Dialogue: ", events));
    EXPECT_EQ(count_of("{", events), count_of("\\{\u2060", events));
    EXPECT_EQ(count_of("\\", events), count_of("\\{", events) + count_of("\\\u2060", events) + count_of("\\N", events));
    const std::string document = written(ttml, segments);
    EXPECT_EQ(count_of("<", document) - count_of("<", written(ttml, {})),
              2 * count_of("<p begin", document) + count_of("<br/>", document));
    EXPECT_EQ(count_of("</script>", written(html, segments, named)), scripts);
    EXPECT_EQ(count_of("<i>", written(html, segments, named)), 0);
  }
}

}  // namespace
}  // namespace myna::test
