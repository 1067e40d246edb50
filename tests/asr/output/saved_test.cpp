// Reading saved transcripts, and editing their text.
#include <gmock/gmock.h>

#include <algorithm>
#include <array>
#include <random>

#include "asr/edits/glossary.h"
#include "asr/saved/conversion.h"
#include "segments.h"

namespace myna::test {
namespace {

using enum TranscriptFormat;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

std::string converted(std::string_view text, TranscriptFormat format, const ConversionOptions& options = {}) {
  SavedTranscript saved = read_transcript(text);
  const OutputOptions writing = prepare_conversion(saved, options);
  return written(format, saved.segments, writing, saved.summary);
}

std::string timed_words(const std::vector<Segment>& segments) {
  std::string text;
  for (const Segment& segment : segments) {
    for (const Word& word : segment.words) text += fmt::format("{}<{:g}-{:g}>", word.text, word.start, word.end);
    text += '|';
  }
  return text;
}

std::vector<Segment> random_transcript(std::mt19937& random, bool has_words, bool has_speakers) {
  constexpr std::array kWords{" a",    " the", " word",  " naïve,", " end.",   " why?",    " Dr.", "|-known", "|日本",
                              "|語。", " <i>", " &amp;", "| ",      " \"so\"", "|\u00A0!", " ♪",   "|\n",     "|ไทย"};
  const auto fraction = [&] { return std::uniform_real_distribution()(random); };
  std::vector<Segment> segments;
  for (std::size_t count = 1 + random() % 10; count > 0; --count) {
    std::string text = random() % 3 == 0 ? "日本" : " So";
    for (std::size_t words = random() % 25; words > 0; --words) text += kWords.at(random() % kWords.size());
    const double start =
        segments.empty() ? 0 : std::max(segments.back().start, segments.back().end + 4 * fraction() - 1);
    Segment segment = spoken(text, start, fraction());
    for (Word& word : segment.words) {
      word.probability = static_cast<float>(fraction());
      word.overlapped = random() % 9 == 0;
    }
    if (!has_words) segment.words.clear();
    if (has_speakers) segment.speaker = random() % 3;
    if (segment.speaker == 1) segment.speaker_name = "Ada <L>";
    segment.tokens = {{.id = static_cast<int>(random() % 50000)}};
    segment.ends_turn = random() % 9 == 0;
    segment.starts_paragraph = random() % 9 == 0;
    segment.mismatch = static_cast<Mismatch>(random() % 6 == 0 ? 1 + random() % 2 : 0);
    segment.window_start = start;
    segment.average_log_probability = static_cast<float>(-fraction());
    segments.push_back(std::move(segment));
  }
  return segments;
}

TEST(SavedProperty, JsonGivesTheSameFilesAsTheRecording) {
  std::mt19937 random(7);
  for (int trial = 0; trial < 60; ++trial) {
    const bool has_words = trial % 4 != 0, has_speakers = trial % 3 != 0, paragraphs = trial % 2 == 0;
    const CueLayout cues{.max_line_width = 10 + trial % 40};
    const OutputOptions options{
        .name = "a b.wav", .speakers = has_speakers, .words = has_words, .paragraphs = paragraphs, .cues = cues};
    const std::vector<Segment> segments = random_transcript(random, has_words, has_speakers);
    RecordingSummary summary{
        .language = "de", .translated = trial % 5 == 0, .end = segments.back().end + 0.1234, .warnings = {"cut off"}};
    if (trial % 3 == 1) summary.turns = {{0.12345, 4.56789, 0}, {3, 7, 1, "Ada <L>"}};

    const std::string saved = written(json, segments, options, summary);
    for (const FormatInfo& info : transcript_formats()) {
      ASSERT_EQ(converted(saved, info.format, {.edits = {.paragraphs = paragraphs}, .cues = cues}),
                written(info.format, segments, options, summary))
          << info.name << saved;
    }
  }
}

TEST(SavedProperty, MynasSubtitlesAreReadBackAsTheyAre) {
  // As SRT, from what was understood of each cue and not from its own lines.
  const auto rewritten = [](std::string_view text) {
    SavedTranscript saved = read_transcript(text);
    for (Segment& cue : saved.segments) cue.source.reset();
    return written(srt, saved.segments, prepare_conversion(saved, {}), saved.summary);
  };
  std::mt19937 random(8);
  for (int trial = 0; trial < 100; ++trial) {
    const std::vector<Segment> segments = random_transcript(random, true, trial % 2 == 0);
    const std::string as_srt = written(srt, segments), as_vtt = written(vtt, segments);
    ASSERT_EQ(rewritten(as_vtt), rewritten(as_srt));
    ASSERT_EQ(rewritten(converted(as_vtt, srt)), rewritten(as_srt));
    ASSERT_EQ(rewritten(converted(as_srt, srt)), rewritten(as_srt));
    ASSERT_EQ(read_transcript(as_srt).segments.size(), read_transcript(as_vtt).segments.size());
  }
}

TEST(SavedJson, TakesOpenAisWordsWhichHaveNoPunctuation) {
  const std::string words = R"("text": "Hi, well-known friend. Bye!", "language": "english", "words": [
      {"word": "Hi", "start": 1, "end": 2}, {"word": "well", "start": 2, "end": 3},
      {"word": "known", "start": 3, "end": 4}, {"word": "friend", "start": 4, "end": 5},
      {"word": "Bye", "start": 7, "end": 8}])";
  const std::string expected = " Hi,<1-2> well-known<2-4> friend.<4-5>| Bye!<7-8>|";
  EXPECT_EQ(timed_words(read_transcript("{" + words + "}").segments), expected);
  const SavedTranscript saved = read_transcript("{" + words + R"(, "segments": [
      {"start": 0, "end": 6, "text": " Hi, well-known friend."}, {"start": 6, "end": 9, "text": " Bye!"}]})");
  EXPECT_EQ(timed_words(saved.segments), expected);
  EXPECT_EQ(saved.segments[1].language, "en");
}

TEST(SavedJson, TakesDiarizedJson) {
  const std::string text =
      R"({"text": "One Two Three", "segments": [{"start": 0, "end": 1, "text": "One", "speaker": "agent"},
      {"start": 1, "end": 2, "text": "Two", "speaker": "A"}, {"start": 2, "end": 3, "text": "Three", "speaker": "A"}]})";
  EXPECT_EQ(converted(text, txt, {.edits = {.paragraphs = true}}), "agent: One\n\nSpeaker 1: Two Three\n");
  EXPECT_EQ(read_transcript(text).segments[0].speaker, 1);
}

TEST(SavedJson, TakesWhisperXsScoresSpeakersAndWordsWithoutTimes) {
  for (const std::string_view text : {R"("text": " 5 cost 20 dollars.",)", ""}) {
    const SavedTranscript saved = read_transcript(fmt::format(R"({{"segments": [
        {{"start": 1, "end": 5, {} "speaker": "SPEAKER_01", "words": [{{"word": "5"}},
         {{"word": "cost", "start": 2, "end": 3, "score": 0.25, "speaker": "SPEAKER_01"}}, {{"word": "20"}},
         {{"word": "dollars.", "start": 4, "end": 5, "score": 0.75, "speaker": "SPEAKER_01"}}]}},
        {{"start": 6, "end": 7, "text": "1999", "speaker": "SPEAKER_00", "words": [{{"word": "1999"}}]}}]}})",
                                                              text));
    ASSERT_EQ(timed_words(saved.segments), " 5<1-1.3> cost<2-3> 20<3-3.3> dollars.<4-5>||");
    EXPECT_EQ(saved.segments[0].words[1].probability, 0.25F);
    EXPECT_EQ(saved.segments[0].words[3].probability, 0.75F);
    EXPECT_EQ(written(txt, saved.segments), "SPEAKER_01: 5 cost 20 dollars.\nSPEAKER_00: 1999\n");
  }
  EXPECT_EQ(converted("1\n00:00:01,000 --> 00:00:02,000\n[SPEAKER_00]: Hi\n", txt), "SPEAKER_00: Hi\n");
}

constexpr std::string_view kCall = R"({"segments": [{"start": 0, "end": 2, "text": "One", "speaker": 1},
    {"start": 2, "end": 4, "text": "Two", "speaker": 2, "speaker_name": "Bob"},
    {"start": 5, "end": 6, "text": "Three", "speaker": 3}], "turns": [{"start": 0, "end": 2.5, "speaker": 1},
    {"start": 2, "end": 4, "speaker": 2}, {"start": 5, "end": 6, "speaker": 3}]})";

std::string renamed(std::initializer_list<const char*> renamings, TranscriptFormat format = txt,
                    std::string_view text = kCall) {
  ConversionOptions options;
  const Options table = conversion_options(options);
  for (const char* renaming : renamings) table.at("rename").set(renaming);
  return converted(text, format, options);
}

TEST(Renaming, TakesANumberOrAPresentNameAllAtOnce) {
  EXPECT_EQ(renamed({"1=Smith, J=1", "Speaker 3 = 李"}), "Smith, J=1: One\nBob: Two\n李: Three\n");
  EXPECT_EQ(renamed({"1=Bob", "Bob=Ada"}), "Bob: One\nAda: Two\nSpeaker 3: Three\n");
  EXPECT_EQ(renamed({"2=Speaker 2"}, tsv),
            "start\tend\tspeaker\ttext\n0\t2000\t1\tOne\n2000\t4000\t2\tTwo\n5000\t6000\t3\tThree\n");
  EXPECT_THAT(renamed({"1=Ada"}, srt, "1\n00:00:01,000 --> 00:00:02,000\nSpeaker 1: Hi\n"), HasSubstr("\nAda: Hi\n"));
}

TEST(Renaming, MakesOneSpeakerOfTwoWithOneName) {
  for (const std::string& text :
       {renamed({"1=Bob"}, json), renamed({"2=Ada", "1=Ada"}, json), renamed({"Bob=Speaker 1"}, json)}) {
    const SavedTranscript saved = read_transcript(text);
    EXPECT_EQ(saved.segments[0].speaker, saved.segments[1].speaker);
    ASSERT_EQ(saved.summary.turns.size(), 2);
    EXPECT_EQ(saved.summary.turns[0].speaker, saved.segments[0].speaker);
    EXPECT_EQ(saved.summary.turns[0].end, 4);
  }
  EXPECT_THAT(renamed({"3=Cy"}, rttm), HasSubstr("5.000 1.000 <NA> <NA> Cy "));
}

TEST(Renaming, NamesWhatIsWrong) {
  EXPECT_THAT([] { renamed({"4=Ada"}); }, ThrowsMessage<OptionError>(HasSubstr("has 1, 2 (Bob), 3")));
  EXPECT_THAT([] { renamed({"1=Ada"}, txt, ""); }, ThrowsMessage<OptionError>(HasSubstr("no speakers")));
  EXPECT_THAT([] { renamed({"2=Ada", "Bob=Cy"}); }, ThrowsMessage<OptionError>(HasSubstr("both")));
  for (const char* wrong : {"Ada", "1=", "=Ada"})
    EXPECT_THAT([=] { renamed({wrong}); }, ThrowsMessage<OptionError>(HasSubstr("such as 1=Ada")));
}

TEST(SavedJson, AnEditedTextWinsAndItsUnchangedWordsKeepTheirTimes) {
  const auto edited_to = [](std::string_view text) {
    return timed_words(read_transcript(fmt::format(R"({{"segments": [{{"start": 0, "end": 9, "text": "{}", "words": [
        {{"word": "We", "start": 0, "end": 1}}, {{"word": "sea", "start": 1, "end": 2}},
        {{"word": "a", "start": 2, "end": 3}}, {{"word": "nice", "start": 3, "end": 4}},
        {{"word": "berg.", "start": 6, "end": 7}}]}}]}})",
                                                   text))
                           .segments);
  };
  EXPECT_EQ(edited_to("we see a nice berg!"), " we<0-1> see<1-2> a<2-3> nice<3-4> berg!<6-7>|");
  EXPECT_EQ(edited_to("We sea two berg."), " We<0-1> sea<1-2> two<2-4> berg.<6-7>|");
  EXPECT_EQ(edited_to("We a nice big berg."), " We<0-1> a<2-3> nice<3-4> big<4-4.3> berg.<6-7>|");
  EXPECT_EQ(edited_to("I sea one nice hill."), " I<0-1> sea<1-2> one<2-3> nice<3-4> hill.<6-7>|");
  EXPECT_EQ(edited_to("Not now"), " Not<0-3.5> now<3.5-7>|");
  EXPECT_EQ(edited_to(" "), "");
}

TEST(SavedProperty, WordsKeepTheirTimesPastALongDeletionOrInsertion) {
  std::mt19937 random(9);
  const auto passage = [&](std::size_t words) {
    std::string text;
    for (; words > 0; --words) text += random() % 4 == 0 ? " the" : fmt::format(" w{}", random() % 500);
    return text;
  };
  for (int trial = 0; trial < 40; ++trial) {
    const std::string head = passage(20), middle = " start" + passage(random() % 200) + " stop", tail = passage(30);
    const auto text = [&](bool has_middle) { return fmt::format("{}{}{}", head, has_middle ? middle : "", tail); };
    const Segment before = spoken(text(trial % 2 == 0));
    Segment after{.end = before.end, .text = text(trial % 2 != 0)};
    give_words({&after, 1}, before.words);
    for (std::size_t i = 1; i <= 30; ++i) {
      ASSERT_EQ(after.words[after.words.size() - i].start, before.words[before.words.size() - i].start);
    }
    EXPECT_TRUE(std::ranges::is_sorted(after.words, {}, &Word::start));
  }
}

TEST(SavedJson, WithoutWordsStillGivesSubtitlesThatFit) {
  EXPECT_EQ(
      converted(R"({"segments": [{"start": 0, "end": 8, "text": "The rain had stopped. We went out again."}]})", vtt),
      "WEBVTT\n\n00:00:00.000 --> 00:00:04.316\nThe rain had stopped.\n\n"
      "00:00:04.400 --> 00:00:08.000\nWe went out again.\n\n");
}

TEST(SavedSubtitles, AreReadAsPeopleSaveThem) {
  const std::string clean =
      "1\n00:00:01,000 --> 00:00:02,500\nOne < two\n42\n\n2\n00:00:03,000 --> 00:00:04,000\nR&D\n\n";
  for (const std::string_view text :
       {"\uFEFF1\r\n00:00:01,000 --> 00:00:02,500\r\nOne < two\r\n42\r\n\r\n2\r\n00:00:03,000 --> 00:00:04,000\r\nR&D",
        "\r\r00:00:01.0-->0:0:2.5  X1:4\r<i>One</i> < two \r\r42\r\r00:00:03,000 --> 00:00:04,000\r{\\an8}R&D\r",
        "7\n00:00:03,000 --> 00:00:04,000\n<FONT color=\"red\">R&D</FONT>\n8\n00:00:05,000 --> 00:00:06,000\n\n9\n"
        "00:00:01,000 --> 00:00:02,500\nOne < two<br/>42",
        "WEBVTT - a\nKind: captions\n\nSTYLE\n::cue { color: red }\n\nfirst\n00:01.000 --> 00:02.500 line:0\n"
        "<c.loud>One</c> &lt; <00:01.500>two\n&#52;2\n\nNOTE not shown\n\n00:03.000 --> 00:04.000\n"
        "<ruby>R&amp;D<rt>ar and dee</rt></ruby>\n"}) {
    EXPECT_EQ(converted(text, ass), converted(clean, ass)) << text;
  }
  EXPECT_THAT(converted(clean, srt, {.recut = true}), HasSubstr("\nOne < two 42"));
  EXPECT_THAT(converted(clean, srt, {.cues = {.max_lines = 1}}), HasSubstr("\nOne < two 42"));
  EXPECT_FALSE(holds_subtitles("At 10:30 a --> b\n"));
}

TEST(SavedSubtitles, KeepTheirMarkupInTheirOwnFormatUnlessTheTextChanges) {
  const std::string first = "1\n00:00:01,000 --> 00:00:02,000 X1:4\n{\\an8}<i>One</i> two\n\n";
  const std::string second = "2\n00:00:03,000 --> 00:00:04,000\n";
  const std::string file = first + second + "<b>Three</b>\n\n";
  EXPECT_EQ(converted(file, srt), file);
  EXPECT_EQ(converted(file, srt, {.edits = {.glossary = parse_glossary("three,3").value()}}), first + second + "3\n\n");
  EXPECT_THAT(converted(file, vtt), HasSubstr("02.000\nOne two\n"));
  const std::string placed = "WEBVTT\n\n00:00:01.000 --> 00:00:02.000 line:0\n<v Ada><i>Hi</i>\n\n";
  EXPECT_EQ(converted(placed, vtt), placed);
}

TEST(SavedSubtitles, GiveTheirSpeakers) {
  const auto text_of = [](std::string_view first, std::string_view second) {
    return converted(fmt::format("WEBVTT\n\n0:01.0 --> 0:02.0\n{}\n\n0:03.0 --> 0:04.0\n{}\n", first, second), tsv);
  };
  EXPECT_THAT(text_of("<v.loud A &amp; B>Hi</v>\n<v Speaker 1>Yo", "So"),
              HasSubstr("\tA & B\tHi\n1000\t2000\t1\tYo\n3000\t4000\t\tSo"));
  EXPECT_THAT(text_of("Ada: Hi", "Speaker 3: Yo"), HasSubstr("\tAda\tHi\n3000\t4000\t3\tYo\n"));
  EXPECT_THAT(text_of("Warning: hot", "Yes"), HasSubstr("2000\tWarning: hot\n"));
}

TEST(SavedSubtitles, LoseTheLinesThatYouTubeRepeats) {
  EXPECT_EQ(converted("WEBVTT\n\n0:00.0 --> 0:02.0\n \none<0:01.0><c> two</c>\n\n0:02.0 --> 0:02.01\none two\n \n\n"
                      "0:02.01 --> 0:04.0\none two\nthree\n",
                      txt),
            "one two\nthree\n");
}

TEST(Saved, NamesWhatIsWrong) {
  for (const auto& [text, message] : std::to_array<std::pair<const char*, const char*>>(
           {{"Just words.", "JSON, SRT or WebVTT"},
            {R"({"text": "Hi"})", "no times"},
            {R"({"segments": [{"start": 0, "end": "1", "text": "a"}]})", "segments[0].end: expected a time"},
            {R"({"segments": [{"start": 0, "end": 1e300, "text": "a"}]})", "segments[0].end: expected a time"},
            {R"({"segments": [{"start": 0, "end": 1, "text": "a", "speaker": -1}]})", "segments[0].speaker"},
            {R"({"segments": [{"start": 0, "end": 1, "words": [3]}]})", "segments[0].words[0]: expected an object"},
            {"1\n00:00:01,000 -> 00:00:02,000\nHi", "line 2"},
            {"\xFF", "UTF-8"}})) {
    EXPECT_THAT([saved = text] { read_transcript(saved); }, ThrowsMessage<Error>(HasSubstr(message))) << text;
  }
  EXPECT_TRUE(read_transcript("\n").segments.empty());
}

std::string replaced(std::string_view glossary, std::string_view text) { return Glossary(glossary).apply(text).text; }

TEST(Glossary, ReplacesWholeWordsAndTheLongestPhrase) {
  constexpr std::string_view kNames =
      "jon,John\njon smyth,Jon Smith\njohn,Johnny\ndon,Donald\n5,five\nc + +,C++\n.net,.NET";
  EXPECT_EQ(replaced(kNames, " (Jon), Jonas, Jon’s, Jon  Smyth. Jon, Smyth"),
            " (John), Jonas, John’s, Jon Smith. John, Smyth");
  EXPECT_EQ(replaced(kNames, " Don't, 3.5 or 5, in c + + or .net. Net"), " Don't, 3.5 or five, in C++ or .NET. Net");
  EXPECT_EQ(replaced("ecole,école\nCAFÉ,bar", " l'ecole, CAFE\u0301"), " l'école, bar");
  EXPECT_EQ(replaced("北经,北京\nopen ai,OpenAI", "我在北经的open ai工作。"), "我在北京的OpenAI工作。");
}

TEST(Glossary, HeedsCapitals) {
  EXPECT_EQ(replaced("colour,color\ni phone,iPhone", " colour Colour COLOUR I phone"), " color Color COLOR iPhone");
  EXPECT_EQ(replaced("US,America\nMark,Marc\nmark,sign", " us US mark Mark MARK"), " us America sign Marc Marc");
}

TEST(Glossary, MendsThePunctuationRoundWhatItRemoves) {
  EXPECT_EQ(replaced("um,", " Um, so we um went, um, home, um. Um. Yes um."), " So we went, home. Yes.");
}

TEST(Glossary, IsReadAsPeopleWriteIt) {
  for (const std::string_view file :
       {"\"a, b\",\"c \"\"d\"\"\"\nto,two", "\uFEFFFrom\tTo\r\na, b\tc \"d\"\r\n\t\r\nto\ttwo\t\r\n",
        "# Names\n\na, b -> c \"d\"\nto->two", "sep=;\rWrong spelling;Right spelling;\ra, b; c \"d\";\r;;\rto;two;",
        "Our names\nNote;Correct;Heard as\nx;c \"d\";a, b\n;two;to", "a, b => c \"d\"\nto => two\nto => two"}) {
    EXPECT_EQ(replaced(file, " from a, b to"), " from c \"d\" two") << file;
  }
  EXPECT_EQ(replaced("old town,new town", " old town"), " new town");
  EXPECT_THAT([] { Glossary("a,b\n\nc,d,e"); }, ThrowsMessage<Error>(HasSubstr("line 3")));
  EXPECT_THAT([] { Glossary("a,b\na,c"); }, ThrowsMessage<Error>(HasSubstr("lines 1 and 2")));
}

TEST(Glossary, KeepsMergesAndSharesTheTimesOfWords) {
  std::vector<Segment> segments{spoken(" Use pie torch, alot.", 0, 1), spoken(" Um.", 4), spoken("在|北经|住。", 5, 1)};
  TextEdits{.glossary = *parse_glossary("pie torch,PyTorch\nalot,a lot\num,\n北经,北京")}.apply(segments);
  EXPECT_EQ(timed_words(segments), " Use<0-1> PyTorch,<1-3> a<3-3.25> lot.<3.25-4>|在<5-6>北京<6-7>住。<7-8>|");
}

}  // namespace
}  // namespace myna::test
