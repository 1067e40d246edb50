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

TEST(PlainScript, LeavesTheColonsOfProse) {
  EXPECT_EQ(outline("Warning: it is hot."), "¶ Warning: it is hot.");
  EXPECT_EQ(outline("Chapter 1: Rain\n\nIt fell.\n\nChapter 2: Sun"), "¶ Chapter 1: Rain¶ It fell.¶ Chapter 2: Sun");
}

}  // namespace
}  // namespace myna::test
