#include "asr/align/script.h"

#include "asr/output/fields.h"
#include "support/files.h"

namespace myna::test {
namespace {

// A paragraph starts with "¶", and "|" parts the segments.
std::string outline(std::string_view text) {
  std::string result;
  for (const Segment& segment : read_plain_script(text).segments) {
    result += (segment.starts_paragraph ? "¶" : "|") +
              (segment.speaker ? '<' + speaker_label(segment.speaker, segment.speaker_name) + '>' : "");
    result += segment.text;
  }
  return result;
}

TEST(PlainScript, JoinsWrappedLinesAndPartsSentences) {
  EXPECT_EQ(
      outline("The Storm\nMr. Dashwood had then leisure to consider how much there might be\n"
              "prudently in his power to do.  He was\tnot ill-disposed.\n\n \nRoses are red,\nviolets are blue\n"),
      "¶ The Storm| Mr. Dashwood had then leisure to consider how much there might be prudently in his power to do."
      "| He was not ill-disposed.¶ Roses are red,| violets are blue");
  EXPECT_EQ(outline("你好。再见！"), "¶你好。|再见！");
  EXPECT_EQ(outline(" \n\n"), "");
}

TEST(PlainScript, TakesLabelsForSpeakers) {
  EXPECT_EQ(outline("Ada: Hello.\nDR. WATSON:\nListen: it rains.\n\nIt does.\nAda: Yes."),
            "¶<Ada> Hello.¶<DR. WATSON> Listen: it rains.¶<DR. WATSON> It does.¶<Ada> Yes.");
  EXPECT_EQ(outline("Speaker 2: Hello."), "¶<Speaker 2> Hello.");
  EXPECT_EQ(outline("甲：你好。\n乙：再见。"), "¶<甲>你好。¶<乙>再见。");
}

TEST(PlainScript, TakesLabelsOfEveryShape) {
  for (const std::string name :
       {"Mary Jane van der Berg", "Smith, John", "bob", "mary jane", "李, \"B\"", "Dr. Zoë O’Neil <host>", "SPEAKER_01",
        "Guest 2", "Audience member", "Ada (on the phone)", "de Gaulle", "Omar al-Farsi", "He Wei", "@bob", "محمد"}) {
    EXPECT_EQ(outline("Ada: One.\n" + name + ": Two.\nCy: Three."), "¶<Ada> One.¶<" + name + "> Two.¶<Cy> Three.");
    EXPECT_EQ(outline(fmt::format("{0}: One.\n{0}: Two.", name)), fmt::format("¶<{0}> One.|<{0}> Two.", name));
  }
  EXPECT_EQ(outline("[SPEAKER_00]: One."), "¶<SPEAKER_00> One.");
  EXPECT_EQ(outline(">> ADA: One.\n\nTwo.\n\n>> bob: Three."), "¶<ADA> One.¶<ADA> Two.¶<bob> Three.");
  const std::string full = "He should make inquiries as to symptoms, and the time at which food was";
  EXPECT_EQ(outline("Ada: One.\nCy: " + full + "\nbob: taken."), "¶<Ada> One.¶<Cy> " + full + "¶<bob> taken.");
}

TEST(PlainScript, DropsTheTimesOfATranscript) {
  for (const char* text :
       {"[00:00:07] Ada: 10:30 suits.\n[00:12:09] Bob: See John 3:16",
        "00:07 Ada: 10:30 suits.\n12:09 - Bob: See John 3:16",
        "[00:07.000 --> 00:09.000]  Ada: 10:30 suits.\n[12:09.000 --> 12:10.000]  Bob: See John 3:16",
        "Ada  11:07\n10:30 suits.\n\nBob  1:12:09\nSee John 3:16\n",
        "Ada 0:07\n\n10:30 suits.\n\nBob - 12:09\n\nSee John 3:16\n",
        "Ada (11:07): 10:30 suits.\nBob (12:09): See John 3:16",
        "Ada (00:07):\n10:30 suits.\n\nBob [12:09]\nSee John 3:16",
        "Ada: (00:07)\n10:30 suits.\n\nBob: [12:09] See [00:13:00] John 3:16",
        "0:07\nAda: 10:30 suits.\n12:09\nBob: See John 3:16"}) {
    EXPECT_EQ(outline(text), "¶<Ada> 10:30 suits.¶<Bob> See John 3:16") << text;
  }
  EXPECT_EQ(outline("0:00\nOne\n0:04\nTwo"), "¶ One| Two");
}

TEST(PlainScript, RefusesAHugeTextBeforeItIsSplit) {
  EXPECT_THROW(read_plain_script(std::string(5 << 20, '\n') + "Hello."), Error);
}

TEST(PlainScript, LeavesTheColonsOfProse) {
  std::string dictionary;
  for (int entry = 0; entry < 1100; ++entry) dictionary += "A" + std::to_string(entry) + ": a road\n";
  for (const char* text :
       {"He said: go.\nShe said: no.\nHe said: why?", "apple: a fruit\npear: another",
        "First try: no.\nSecond try: yes.", "Chapter One: Rain\nChapter Two: Sun", "10:30 Coffee\n11:00 Talks",
        "John 3:16\nFor God.\n\nLuke 2:10\nFear not.", "He ran (2:01:09) and she ran (2:11:53).",
        "[Not said: One]\n[Not said: Two]", "Well, John: go.\nYes, Ada: soon.", ":\n: :\n[]: ：", dictionary.c_str()}) {
    const Script script = read_plain_script(text);
    std::string kept;
    for (const Segment& segment : script.segments) kept += segment.text;
    EXPECT_FALSE(script.has_speakers()) << text;
    EXPECT_EQ(trimmed_line(kept), trimmed_line(text));
  }
  EXPECT_EQ(outline("Ada: One.\nHere is the thing: two.\nBob: Three."),
            "¶<Ada> One.|<Ada> Here is the thing: two.¶<Bob> Three.");
  const std::string full = "The things that you will need for a long journey north are as";
  EXPECT_EQ(outline("Ada: " + full + "\nfollows: a coat\nand a hat.\nBob: Yes."),
            "¶<Ada> " + full + " follows: a coat|<Ada> and a hat.¶<Bob> Yes.");
  EXPECT_EQ(outline("Warning: it is hot."), "¶ Warning: it is hot.");
  EXPECT_EQ(outline("Chapter 1: Rain\n\nIt fell.\n\nChapter 2: Sun"), "¶ Chapter 1: Rain¶ It fell.¶ Chapter 2: Sun");
}

}  // namespace
}  // namespace myna::test
