#include "documents/plain_text.h"

#include "documents/reader.h"
#include "documents/titles.h"
#include "support/files.h"

namespace myna::test {
namespace {

using ::testing::ElementsAre;

TEST(PlainText, PlainHeadingsStartChapters) {
  const Document book = read_plain_text(
      "Title: The Sea\nAuthor: Ann Lee\n\nCONTENTS\n\nCHAPTER I.\n\nChapter Twenty-One: Home\n\nEpilogue\n\nFor Bo.\n\n"
      "PART ONE\n\nCHAPTER I.\nThe Storm\n\nIt blew.\n\nChapter 3 explains why.\n\nPart one, he said.\n\n1984\n\n"
      "Chapter Twenty-One: Home\n\nIt fell.\n\nXXII\n\nCalm.\n\nEpilogue\n\nNo more.");
  EXPECT_THAT(titles_of(book),
              ElementsAre("", "PART ONE: CHAPTER I. The Storm", "Chapter Twenty-One: Home", "XXII", "Epilogue"));
  EXPECT_EQ(book.details.title, "The Sea");
  EXPECT_EQ(book.details.author, "Ann Lee");
}

TEST(PlainText, TextMayFollowAHeadingAtOnce) {
  const Document book = read_plain_text("Chapter 1\nIt blew\nall night.\n\nChapter 2\nShe wrote this to me:\n\nCome.");
  EXPECT_THAT(titles_of(book), ElementsAre("Chapter 1", "Chapter 2"));
  EXPECT_EQ(text_of(book), "Chapter 1|It blew\nall night.|Chapter 2|She wrote this to me:|Come.");
}

TEST(PlainText, LongLinesAreParagraphsWithoutBlankLines) {
  const std::string line(200, 'a');
  EXPECT_THAT(titles_of(read_plain_text("Chapter 1\n" + line + "\nChapter 2\n" + line)),
              ElementsAre("Chapter 1", "Chapter 2"));
  EXPECT_EQ(text_of(read_plain_text("One\ntwo\n \n* * *\n\n<!-- a\n\nb -->\n\nc")), "One\ntwo|<!-- a\nb -->|c");
}

TEST(DocumentType, ItsStartOverrulesItsName) {
  EXPECT_EQ(document_type_of("a.MD", "Hi"), DocumentType::markdown);
  EXPECT_EQ(document_type_of("a.txt", "\uFEFF\n<!DOCTYPE HTML>"), DocumentType::html);
  EXPECT_EQ(document_type_of("a.zip", "PK\3\4"), DocumentType::epub);
  EXPECT_EQ(document_type_of("a.ssml", "<speak>"), DocumentType::text);
  EXPECT_ERROR(document_type_of("a.txt", "%PDF-1.7"), "is a PDF");
}

}  // namespace
}  // namespace myna::test
