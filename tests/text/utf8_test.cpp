#include "text/utf8.h"

#include <random>

#include "core/files.h"
#include "support/files.h"

namespace myna::test {
namespace {

using namespace std::string_literals;

TEST(Utf8, ConvertsCharactersOfEveryLength) {
  const std::string text = "a\0é€😀\uFFFD"s;
  EXPECT_TRUE(is_valid_utf8(text));
  EXPECT_EQ(valid_utf8(text), text);
  EXPECT_EQ(code_points(text), U"a\0é€😀\uFFFD"s);
  EXPECT_EQ(count_characters(text), 6);
  EXPECT_EQ(to_utf8(code_points(text)), text);
  EXPECT_EQ(to_utf8(0xD800) + to_utf8(0x110000) + to_utf8(0xFFFFFFFF), "\uFFFD\uFFFD\uFFFD");
}

TEST(Utf8, ReplacesEachBadPartOnce) {
  EXPECT_EQ(valid_utf8("x\xF0\x9F\x98y\xE2\x82"), "x\uFFFDy\uFFFD");
  EXPECT_EQ(valid_utf8("\xC0\xAF"), "\uFFFD\uFFFD");            // Overlong.
  EXPECT_EQ(valid_utf8("\xED\xA0\x80"), "\uFFFD\uFFFD\uFFFD");  // A surrogate.
  EXPECT_EQ(valid_utf8("\xF4\x90"), "\uFFFD\uFFFD");            // Past U+10FFFF.
  EXPECT_FALSE(is_valid_utf8("caf\xE9 noir"));
}

TEST(Utf8, HoldsBackOnlyWhatCanBeCompleted) {
  EXPECT_EQ(complete_prefix_length(""), 0);
  EXPECT_EQ(complete_prefix_length("a€"), 4);
  for (const char* text : {"a\xC3", "a\xE0", "a\xED", "a\xE2\x82", "a\xF0\x9F\x98"})
    EXPECT_EQ(complete_prefix_length(text), 1);
  for (const char* text : {"ab\x80", "ab\xFF", "a\xED\xA0"}) EXPECT_EQ(complete_prefix_length(text), 3);
}

TEST(Utf8, StreamsToTheSameTextWhereverItIsCut) {
  const std::string_view telling = "a\x80\x8F\x90\xA0\xBF\xC0\xC2\xE0\xE1\xED\xF0\xF4\xF5";
  std::mt19937 random(3);
  for (int trial = 0; trial < 5000; ++trial) {
    std::string bytes(8, ' ');
    for (char& byte : bytes) byte = telling[random() % telling.size()];
    const std::size_t cut = complete_prefix_length(bytes.substr(0, random() % bytes.size()));
    const std::string text = valid_utf8(bytes);
    ASSERT_TRUE(is_valid_utf8(text));
    ASSERT_EQ(valid_utf8(bytes.substr(0, cut)) + valid_utf8(bytes.substr(cut)), text);
  }
}

TEST(Utf8, TrimsUnicodeSpace) {
  EXPECT_EQ(trim(" \t\u00A0à b\u3000\r\n"), "à b");
  EXPECT_EQ(trim(" \xA0 "), "\xA0");
  EXPECT_EQ(trim(" \n"), "");
  EXPECT_EQ(trim(""), "");
}

TEST(Utf8, ReadsTextFilesAsWindowsSavesThem) {
  const TemporaryFolder folder;
  const auto read = [&](std::string_view contents) {
    write_file_atomically(folder / "words.txt", contents);
    return read_text_file(folder / "words.txt", 16);
  };
  EXPECT_EQ(read("\uFEFFé\r\n\r\nb\r\n"), "é\n\nb\n");
  EXPECT_ERROR(read("caf\xE9"), "words.txt is not UTF-8");
  EXPECT_ERROR(read("h\0i\0"s), "not UTF-8");
  EXPECT_ERROR(read(std::string(17, 'a')), "limit of 16 bytes");
}

}  // namespace
}  // namespace myna::test
