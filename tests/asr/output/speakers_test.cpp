// How the formats show speakers, mismatches and paragraphs.
#include <gmock/gmock.h>

#include "asr/output/writers.h"
#include "segments.h"
#include "text/utf8.h"

namespace myna::test {
namespace {

using enum TranscriptFormat;
using ::testing::HasSubstr;
using ::testing::Not;

constexpr int kWide = 200;

Segment marked(Mismatch mismatch, Segment segment) {
  segment.mismatch = mismatch;
  return segment;
}

std::vector<Segment> interview(const std::string& name) {
  return {said_by(0, spoken(" Hello?", 0, 1), name), said_by(1, spoken(" Hi.", 1, 1))};
}

TEST(Names, TakeThePlaceOfNumbersAndStayText) {
  const std::vector<Segment> segments = interview("=<i>A,\n\"B\" {&}");
  const OutputOptions options{.speakers = true};
  EXPECT_EQ(written(txt, segments), "=<i>A, \"B\" {&}: Hello?\nSpeaker 2: Hi.\n");
  EXPECT_THAT(written(srt, segments), HasSubstr("\n=<\u2060i>A, \"B\" {&}: Hello?\n"));
  EXPECT_THAT(written(lrc, segments), HasSubstr("]=<i>A, \"B\" {&}: Hello?\n"));
  EXPECT_THAT(written(vtt, segments), HasSubstr("\n<v =&lt;i&gt;A, \"B\" {&amp;}>Hello?\n"));
  EXPECT_THAT(written(ass, segments), HasSubstr(",=<i>A; \"B\" \\{\u2060&},0,0,0,,=<i>A, \"B\" \\{\u2060&}: Hello?\n"));
  EXPECT_THAT(written(ttml, segments), HasSubstr(">=&lt;i&gt;A, \"B\" {&amp;}: Hello?</p>"));
  EXPECT_THAT(written(html, segments), HasSubstr(">=&lt;i&gt;A, &quot;B&quot; {&amp;}</b>"));
  EXPECT_EQ(written(csv, segments, options),
            "start,end,speaker,text\n0,1000,\"'=<i>A, \"\"B\"\" {&}\",\"Hello?\"\n1000,2000,2,\"Hi.\"\n");
}

TEST(Names, AreOnEachWordOfJsonAndInItsTurns) {
  std::vector<Segment> segments = interview("Ada");
  segments[1].words[0].overlapped = true;
  const std::string text = written(json, segments, {.words = true}, {.turns = {{0, 1.2, 0, "Ada"}, {1, 2, 1}}});
  EXPECT_THAT(text, HasSubstr(R"("speaker":1,"speaker_name":"Ada","words":[{"word":"Hello?")"));
  EXPECT_THAT(text, HasSubstr(R"("probability":0.9,"speaker":1,"speaker_name":"Ada"})"));
  EXPECT_THAT(text, HasSubstr(R"("probability":0.9,"speaker":2,"overlapped":true})"));
  EXPECT_THAT(text, HasSubstr(R"("turns":[{"start":0.0,"end":1.2,"speaker":1,"speaker_name":"Ada"},)"
                              R"({"start":1.0,"end":2.0,"speaker":2}]})"));
  EXPECT_THAT(written(html, segments), ::testing::ContainsRegex(R"(class="overlapped"[^<]*>Hi\.<)"));
}

TEST(Names, TakeRoomInACuesFirstLine) {
  const std::vector<Segment> segments{said_by(0, spoken(" one two three"), "Željka")};
  EXPECT_THAT(written(srt, segments, {.cues = {.max_line_width = 21}}), HasSubstr("\nŽeljka: one two three\n"));
  EXPECT_THAT(written(srt, segments, {.cues = {.max_line_width = 20}}), Not(HasSubstr("one two three")));
}

TEST(Subtitles, OfAQuickExchangeDoNotOverlap) {
  const std::vector<Segment> segments{said_by(0, spoken(" Yes.", 0, 0.4)), said_by(1, spoken(" Good.", 0.4, 1))};
  EXPECT_THAT(written(vtt, segments), HasSubstr("00:00:00.000 --> 00:00:00.316\n<v Speaker 1>Yes.\n\n00:00:00.400"));
}

TEST(Rttm, HoldsTheTurnsOrElseMakesThemFromTheWords) {
  const std::vector<Segment> segments{said_by(0, spoken(" a b", 0, 1), "Ada L"), said_by(1, spoken(" c", 1.5, 1)),
                                      said_by(0, spoken(" d", 2.25, 1), "Ada L"), said_by(1, spoken(" e", 9, 1))};
  EXPECT_EQ(written(rttm, segments, {.name = "talks/my talk.mp3"}),
            "SPEAKER my_talk 1 0.000 3.250 <NA> <NA> Ada_L <NA> <NA>\n"
            "SPEAKER my_talk 1 1.500 1.000 <NA> <NA> Speaker_2 <NA> <NA>\n"
            "SPEAKER my_talk 1 9.000 1.000 <NA> <NA> Speaker_2 <NA> <NA>\n");
  const std::vector<SpeakerTurn> turns{{0.5, 2, 2}};
  EXPECT_EQ(written(rttm, segments, {}, {.turns = turns}),
            "SPEAKER recording 1 0.500 1.500 <NA> <NA> Speaker_3 <NA> <NA>\n");
  EXPECT_EQ(turns_as_json(turns, "a.wav", 3),
            R"({"file":"a.wav","duration":3.0,"turns":[{"start":0.5,"end":2.0,"speaker":3}]})"
            "\n");
}

TEST(Mismatches, AreMarkedAndWhatWasNotSaidIsNoSubtitle) {
  const std::vector<Segment> segments{spoken(" We went"), marked(Mismatch::not_said, spoken(" far away", 0.6, 0)),
                                      marked(Mismatch::not_in_text, spoken(" you know", 0.6)), spoken(" home.", 1.2)};
  EXPECT_EQ(written(txt, segments), "We went\n[Not said: far away]\n[you know]\nhome.\n");
  EXPECT_EQ(written(txt, segments, {.paragraphs = true}), "We went [Not said: far away] [you know] home.\n");
  EXPECT_THAT(written(tsv, segments), HasSubstr("600\t600\t[Not said: far away]\n600\t1200\t[you know]\n"));
  EXPECT_THAT(written(srt, segments), HasSubstr("\nWe went [you know] home.\n"));
  EXPECT_THAT(written(html, segments),
              ::testing::ContainsRegex("<del .*>away</span></del> <ins .*>know</span>]</ins>"));
}

TEST(Mismatches, HaveBracketsInEachOfTheirCues) {
  std::string aside;
  for (int i = 0; i < kWide; ++i) aside += i % 3 == 0 ? " the" : " word";
  const std::vector<Segment> segments{marked(Mismatch::not_in_text, spoken(aside))};
  for (const std::string& line : lines_of(written(lrc, segments, {.cues = {.max_line_width = 20}}))) {
    if (line.empty()) continue;
    const std::string text = line.substr(line.find(']') + 1);
    EXPECT_THAT(text, ::testing::MatchesRegex(R"(\[[a-z ]+\])"));
    EXPECT_LE(text.size(), 20);
  }
}

TEST(Paragraphs, BreakAtSpeakersPausesAndTheTextsOwnBreaks) {
  Segment opening = said_by(1, spoken(" Next.", 9.3));
  opening.starts_paragraph = true;
  const std::vector<Segment> segments{said_by(0, spoken(" I think")), said_by(0, spoken(" so.", 3)),
                                      said_by(0, spoken(" Well.", 5)), said_by(1, spoken(" No.", 9)), opening};
  EXPECT_EQ(written(txt, segments, {.paragraphs = true}),
            "Speaker 1: I think so.\n\nSpeaker 1: Well.\n\nSpeaker 2: No.\n\nSpeaker 2: Next.\n");
  EXPECT_EQ(written(txt, {}, {.paragraphs = true}), "");
}

TEST(Paragraphs, ThatAreLongEndWithASentenceEvenWithinASegment) {
  std::vector<Segment> segments{spoken(" One two. Three", 0, 8), spoken(" four 3.|5. Five six.", 24, 4)};
  const std::string expected = "One two. Three four 3.5.\n\nFive six.\n";
  EXPECT_EQ(written(txt, segments, {.paragraphs = true}), expected);
  for (Segment& segment : segments) segment.words.clear();
  EXPECT_EQ(written(txt, segments, {.paragraphs = true}), expected);
}

TEST(Paragraphs, AddNoSpacesToChinese) {
  EXPECT_EQ(written(txt, {spoken("今天|很好。|走|吧"), spoken("好。", 1.2)}, {.paragraphs = true}),
            "今天很好。走吧好。\n");
}

TEST(Page, WithoutAudioHasNoPlayer) {
  EXPECT_THAT(written(html, interview("")), Not(HasSubstr("<audio")));
  EXPECT_THAT(written(html, interview("")), Not(HasSubstr("<script")));
}

}  // namespace
}  // namespace myna::test
