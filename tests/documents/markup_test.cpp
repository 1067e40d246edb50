#include <fmt/format.h>

#include "core/files.h"
#include "documents/outline.h"
#include "documents/parsers/encoding.h"
#include "documents/parsers/html.h"
#include "documents/parsers/markdown.h"
#include "documents/titles.h"
#include "support/files.h"

namespace myna::test {
namespace {

using namespace std::string_literals;
using ::testing::ElementsAre;

std::string html(std::string_view page) { return text_of(read_html(page, "")); }
std::string markdown(std::string_view page) { return text_of(read_markdown(page, "")); }

TEST(Html, OnlyWhatAReaderSeesIsRead) {
  EXPECT_EQ(html(R"(<!DOCTYPE html><title>Tab</title><style>p{}</style><script>if (a<b) write("</div>secret")</script>
      <nav>Home</nav><h1>The <i>Sea</i></h1><!-- private --><p>Fish &amp; chips, caf&eacute;&#x21; 1 < 2
      <span hidden>no</span><span style="Display: none">no</span><del>no</del><span class="x pagenum">[7]</span>
      <p><img alt="T" src="t.png">he end<img alt="A ship"></body></html><p>After)"),
            "The Sea|Fish & chips, café! 1 < 2|The end|After");
  EXPECT_EQ(html("<header>Shop</header><main><p>Story</p></main><footer>Legal</footer>"), "Story");
  EXPECT_EQ(html(""), "");
}

TEST(Html, BlocksAreParted) {
  EXPECT_EQ(html("a<div>b</div>c<br>d<br> <br>e<ol start=3><li><p>f<li>g</ol><pre>h\ni\n\nj</pre>"),
            "a|b|c\nd|e|3. f|4. g|h\ni|j");
  EXPECT_EQ(html("<table><tr><th>Name<th>Age<tr><td><p>Ann</p><td>7</table>"), "Name, Age|Ann, 7");
}

TEST(Html, APowerIsKeptAndANotesMarkIsNot) {
  EXPECT_EQ(
      html("10<sup>6</sup> km<sup>2</sup> 2<sup>n</sup> 1<sup>st</sup> 3<sup>1</sup>/<sub>2</sub> H<sub>2</sub>O"),
      "10⁶ km² 2^n 1st 3 1/2 H2O");
  EXPECT_EQ(html(R"(So.<sup>1</sup> In 1984<sup>2</sup> it<sup>3, 4</sup> was 5<sup><a href="#n">5</a></sup>
      or<a href="n.html#6">[6]</a> so<a href="#7"><sup>vii</sup></a><sup>†</sup>. See <a href="#p">page 8</a>.)"),
            "So. In 1984 it was 5 or so. See page 8.");
}

TEST(Html, APowerOfAUnitOrAFunctionIsKept) {
  EXPECT_EQ(html("kJ mol<sup>-1</sup> and sin<sup>2</sup>"), "kJ mol⁻¹ and sin²");
}

TEST(Html, LayoutThatHasAMeaningKeepsIt) {
  EXPECT_EQ(html("Use <math><mfrac><mn>1</mn><mn>2</mn></mfrac></math> of <math><msqrt><mn>9</mn></msqrt></math>"),
            "Use 1/2 of √9");
  EXPECT_EQ(html("$19<sup>99</sup><ol type=a><li>Red<li>Blue</ol><ol reversed><li>Go<li>On</ol>"),
            "$19.99|A. Red|B. Blue|2. Go|1. On");
  EXPECT_EQ(markdown("- [x] Paid\n- [ ] 2*3*4 in List<String><br>"), "[x] Paid|[ ] 2*3*4 in List<String>");
}

TEST(Markdown, NoTextIsLostToATagThatIsOnlyMentionedOrToARule) {
  EXPECT_EQ(markdown("Press <Del> or a <button> to <s>go</s> erase."), "Press <Del> or a <button> to erase.");
  EXPECT_THAT(markdown("---\n\n# Day 1\n\nAlice: Hello.\n\n---\n\nEnd"), testing::HasSubstr("Alice: Hello."));
}

TEST(Html, NotesFollowTheirChapter) {
  Document book = read_html(R"(<h2>A</h2><p>One</p><aside epub:type="footnote" hidden><p>Note</p></aside><p>Two</p>
                               <h2>B</h2><p>Three</p>)",
                            "");
  EXPECT_EQ(text_of(book), "A|One|Two|Note|B|Three");
  settle_notes(book, /*keeps_notes=*/false);
  EXPECT_EQ(text_of(book), "A|One|Two|B|Three");
}

TEST(Html, NoEntityOpensAFileOrGrowsWithoutBound) {
  const TemporaryFolder folder;
  write_file_atomically(folder / "secret", "secret");
  const std::string page = R"(<?xml version="1.0"?><!DOCTYPE p SYSTEM "{0}" [{1}]><p>A&e;&nbsp;B<![CDATA[<]]></p>)";
  const auto with = [&](const std::string& entities) {
    return html(fmt::format(fmt::runtime(page), (folder / "secret").string(), entities));
  };
  EXPECT_EQ(with(fmt::format(R"(<!ENTITY e SYSTEM "{}">)", (folder / "secret").string())), "A\u00A0B<");
  EXPECT_EQ(with(R"(<!ENTITY e "cme">)"), "Acme\u00A0B<");
  EXPECT_ERROR(with(R"(<!ENTITY d "ha"><!ENTITY e "&d;&d;">)"), "has an entity");
}

TEST(Html, APageThatTheParserCutsShortIsRefused) {
  std::string deep;
  for (int i = 0; i < 5000; ++i) deep += "<div>a";
  EXPECT_ERROR(html(deep), "nested");
}

TEST(Markdown, MarksAndFrontMatterAreNotRead) {
  const Document book = read_markdown(
      "\uFEFF---\r\ntitle: \"The Light: A Tale\"\r\nauthor:\r\n  - Ann\r\n  - Bo\r\ndraft: true\r\n---\r\n"
      "Some **bold**[^1] [link](http://a.example) ~~not~~ `code` &amp; ~5.<br>\r\n\r\n<!-- a\r\n\r\nb -->\r\n\r\n"
      "| A | B |\r\n|---|---|\r\n| 1 | 2 |\r\n\r\n- [x] done\r\n\r\n[^1]: A note.\r\n",
      "");
  EXPECT_EQ(text_of(book), "Some bold link code & ~5.|A, B|1, 2|[x] done|1. A note.");
  EXPECT_EQ(book.details.title, "The Light: A Tale");
  EXPECT_EQ(book.details.author, "Ann, Bo");
  EXPECT_EQ(markdown("---\n\nA rule came first.\n\n---\n\nMore."), "A rule came first.|More.");
}

TEST(Markdown, ATagThatIsOnlyMentionedHidesNothing) {
  EXPECT_EQ(markdown("<script>no()</script>\n\nUse a <script> tag.\n\nMore."), "Use a <script> tag.|More.");
}

TEST(Markdown, WhatWouldTakeQuadraticTimeIsRefused) {
  std::string table = std::string(2000, '|') + '\n';
  for (int row = 0; row < 2000; ++row) table += "a\n";
  EXPECT_ERROR(markdown(table), "cells");
  EXPECT_ERROR(markdown(std::string(2000, '[')), "brackets");
}

TEST(Markdown, ChaptersStartAtTheLevelThatRepeats) {
  const Document book = read_markdown("# Book\n## One\nA\n### Aside\nB\n\nTwo\n---\nC", "");
  EXPECT_EQ(book.details.title, "Book");
  EXPECT_THAT(titles_of(book), ElementsAre("One", "Two"));
  EXPECT_THAT(titles_of(read_markdown("# I\n## A\na\n## B\nb\n# II\n## C\nc", "")), ElementsAre("I: A", "B", "II: C"));
}

TEST(Encoding, AMarkOrANameDecidesAndNothingIsGuessed) {
  EXPECT_EQ(decode_text("\xFF\xFE\xE9\0\r\0\n\0"s, ""), "é\n");
  EXPECT_EQ(decode_text("\xFE\xFF\0\xE9"s, "latin1"), "é");
  EXPECT_EQ(decode_text("\xFF\xFE\0\0\xE9\0\0\0"s, ""), "é");
  EXPECT_EQ(decode_text("\x93\xE9\x94", "windows-1252"), "“é”");
  EXPECT_EQ(html("<meta charset=ISO-8859-1>\x93\xE9\x94"), "“é”");
  EXPECT_EQ(html("<meta charset=ISO-8859-1>é"), "é");
  EXPECT_THROW(html("caf\xE9 au lait"), EncodingError);
  EXPECT_THROW(decode_text("a\0b\0"s, ""), EncodingError);
  EXPECT_THROW(decode_text("\xFF\xFE\0\xD8"s, ""), EncodingError);
  EXPECT_ERROR(decode_text("a", "klingon"), "unknown encoding");
}

}  // namespace
}  // namespace myna::test
