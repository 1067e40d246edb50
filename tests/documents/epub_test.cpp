#include "documents/parsers/epub.h"

#include <fmt/format.h>
#include <zip.h>

#include <map>

#include "core/files.h"
#include "documents/titles.h"
#include "support/files.h"

namespace myna::test {
namespace {

using ::testing::ElementsAre;
using Files = std::map<std::string, std::string>;

std::string zipped(const Files& files, const std::string& folder = "") {
  const TemporaryFolder scratch;
  zip_t* zip = zip_open((scratch / "a.zip").c_str(), ZIP_CREATE, nullptr);
  for (const auto& [name, bytes] : files) {
    const auto index =
        zip_file_add(zip, (folder + name).c_str(), zip_source_buffer(zip, bytes.data(), bytes.size(), 0), 0);
    zip_set_file_compression(zip, index, ZIP_CM_DEFLATE, 1);
  }
  zip_close(zip);
  return read_file(scratch / "a.zip", 1 << 20);
}

std::string page(std::string_view body) {
  return fmt::format(R"(<?xml version="1.0"?><html xmlns="http://www.w3.org/1999/xhtml"
      xmlns:epub="http://www.idpf.org/2007/ops"><head><title/><script src="a.js"/></head><body>{}</body></html>)",
                     body);
}

// It has both versions' ways to name a cover and to list the chapters.
Files book() {
  return {
      {"META-INF/container.xml", R"(<container><rootfiles><rootfile full-path="b/a.opf"/></rootfiles></container>)"},
      {"b/a.opf", R"(<package xmlns:dc="d" xmlns:opf="o"><metadata><dc:title>Salt &amp; Sea</dc:title>
              <dc:creator id="a">Ann</dc:creator><dc:creator opf:role="aut">Bo</dc:creator>
              <dc:creator id="t">Cy</dc:creator><meta refines="#t" property="role">trl</meta>
              <meta name="cover" content="c"/></metadata><manifest>
              <item id="n" href="nav/n.xhtml" properties="nav"/><item id="x" href="a.ncx"/><item id="c" href="c.png"/>
              <item id="1" href="z%20%C3%A9.xhtml"/><item id="2" href="a.xhtml"/><item id="3" href="aside.xhtml"/>
              </manifest><spine toc="x"><itemref idref="n"/><itemref idref="1"/><itemref idref="3" linear="no"/>
              <itemref idref="2"/></spine></package>)"},
      {"b/nav/n.xhtml", page(R"(<nav epub:type="landmarks"><a href="../a.xhtml">Start</a></nav><nav epub:type="toc">
              <ol><li><a href="../z%20%C3%A9.xhtml">First</a></li><li><a href="../a.xhtml#b">Second</a></li></ol></nav>)")},
      {"b/a.ncx", R"(<ncx><navPoint><navLabel><text>Old 1</text></navLabel><content src="z é.xhtml"/>
              <navPoint><navLabel><text>Old 2</text></navLabel><content src="a.xhtml#b"/></navPoint></navPoint></ncx>)"},
      {"b/z é.xhtml", page(R"(<h1>I</h1><p>One<a epub:type="noteref" href="#f">1</a></p>
              <aside epub:type="footnote" id="f">Note</aside>)")},
      {"b/a.xhtml", page(R"(<p>More<a id="b"/></p><h1>II</h1><p>Two&mdash;<b>ill formed</p>)")},
      {"b/aside.xhtml", page("Answers")},
      {"b/c.png", "picture"}};
}

Document read(const Files& files) { return read_epub(zipped(files), ""); }

TEST(Epub, NotesOutsideTheReadingOrderAreRead) {
  Files files = book();
  files["b/aside.xhtml"] = page(R"(<p>Answers</p><aside epub:type="endnote">Gloss</aside>)");
  EXPECT_THAT(text_of(read(files)),
              testing::AllOf(testing::HasSubstr("Gloss"), testing::Not(testing::HasSubstr("Answers"))));
}

TEST(Epub, FollowsItsSpineAndItsContents) {
  for (const char* folder : {"", "unpacked/"}) {
    const Document document = read_epub(zipped(book(), folder), "");
    EXPECT_EQ(text_of(document), "I|One|More|Note|II|Two—ill formed");
    EXPECT_THAT(titles_of(document), ElementsAre("First", "Second"));
    EXPECT_EQ(document.details.title, "Salt & Sea");
    EXPECT_EQ(document.details.author, "Ann, Bo");
    EXPECT_EQ(document.details.cover, "picture");
  }
}

TEST(Epub, WithoutNavigationTheNcxOrElseHeadingsNameChapters) {
  Files files = book();
  files.erase("b/nav/n.xhtml");
  EXPECT_THAT(titles_of(read(files)), ElementsAre("Old 1", "Old 2"));
  files.erase("b/a.ncx");
  EXPECT_THAT(titles_of(read(files)), ElementsAre("I", "II"));
}

TEST(Epub, DrmIsRefusedByNameButObscuredFontsAreNot) {
  Files files = book();
  const auto encrypt_with = [&files](std::string_view method) {
    files["META-INF/encryption.xml"] =
        fmt::format(R"(<encryption><EncryptionMethod Algorithm="{}"/></encryption>)", method);
  };
  encrypt_with("http://www.idpf.org/2008/embedding");
  EXPECT_EQ(titles_of(read(files)).size(), 2);
  encrypt_with("http://www.w3.org/2001/04/xmlenc#aes128-cbc");
  EXPECT_ERROR(read(files), "DRM (of an unknown kind)");
  files["META-INF/rights.xml"] = "<rights/>";
  EXPECT_ERROR(read(files), "DRM (Adobe ADEPT)");
}

TEST(Epub, ABrokenBookNamesItsFault) {
  Files files = book();
  EXPECT_ERROR(read_epub(zipped(files).substr(0, 900), ""), "not a whole zip archive");
  EXPECT_ERROR(read({{"word/document.xml", "<a/>"}}), "not an EPUB");
  files["b/a.xhtml"] = std::string((32 << 20) + 1, ' ');
  EXPECT_ERROR(read(files), "unpacks to more than the limit of 32 MiB");
  files.erase("b/a.xhtml");
  EXPECT_ERROR(read(files), "lacks its file \"b/a.xhtml\"");
}

}  // namespace
}  // namespace myna::test
