#include "tts/piece_splitter.h"

#include <random>

#include "support/files.h"
#include "text/utf8.h"
#include "tts/pieces.h"

namespace myna::test {
namespace {

using ::testing::ElementsAre;

// Each spoken piece, with a bar after it.
std::string spoken(const std::vector<SpeechPiece>& pieces) {
  std::string text;
  for (const SpeechPiece& piece : pieces) text += piece.spoken.empty() ? "" : piece.spoken + '|';
  return text;
}

TEST(Pieces, AreSentences) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"Hello there. How are you? Fine!", "Hello there.|How are you?|Fine!|"},
      {"Dr. Smith met Mrs. J. K. Jones. So did I. Good.", "Doctor Smith met Missus J K Jones.|So did I.|Good.|"},
      {"Buy nuts, e.g. Brazil nuts, etc. and go at 5 p.m. Then rest.",
       "Buy nuts, for example Brazil nuts, et cetera and go at five PM.|Then rest.|"},
      {"It cost 3.50 in 1984. See No. 5 at example.com. Yes.",
       "It cost three point five zero in nineteen eighty-four.|See number five at example dot com.|Yes.|"},
      {"\"What?\" he said. \"Go.\" She went... and left… Then",
       R"("What?" he said.|"Go."|She went, and left...|Then|)"},
      {"你好。他说：「走吧！」好的，\n谢谢？！", "你好。|他说：「走吧！」|好的，谢谢？！|"},
      {"\uFEFFA well-\r\nknown line\r\nwraps.\r\n\r\nTitle\r\n\r\nText", "A well-known line wraps.|Title|Text|"},
      {"Old\rlines\r\rend", "Old lines|end|"},
      {"Great!😀 Family 👨‍👩‍👧 at 20° ❤️.", "Great!|Family at twenty degrees.|"},
      {"## Plan\nDo:\n- **one** thing\n- `two_x`\n\n1. See [it](http://a.b/c).\n2. 2 * 3 in C#",
       "Plan|Do:|one thing|two x|one. See it.|two. two times three in C sharp|"},
      {"Run:\n```sh\nls -l\n```\nDone.", "Run:|ls dash l|Done.|"},
      {"Cafe\u0301 of \033[1;31m9\033[0m ㎡ \033[", "Café of nine square meters|"},
      {"\033[32mGo on.\033[0m\033[K\nSit. \033[1;31mNow\033[0m. Dr. \033[1mWho", "Go on.|Sit.|Now.|Doctor Who|"},
      {"", ""},
      {" \n😀 ... *** ---\n", ""}};
  for (const auto& [text, pieces] : cases) EXPECT_EQ(spoken(pieces_of(text)), pieces);
}

TEST(Pieces, CanStartAtAClauseAndSkipCode) {
  EXPECT_EQ(spoken(pieces_of("😀, Of 1,000 cats, one, I think, sat.", {.eager = true})),
            "Of one thousand cats,|one, I think, sat.|");
  EXPECT_EQ(spoken(pieces_of("好的，谢谢，再见。", {.eager = true})), "好的，|谢谢，再见。|");
  EXPECT_EQ(spoken(pieces_of("Run:\n```sh\nls. Now\n\nx\n```\nDone.", {.skips_code = true})), "Run:|Done.|");
  EXPECT_EQ(spoken(pieces_of("```ls``` lists.\nDone.", {.skips_code = true})), "ls lists.|Done.|");
}

TEST(Pieces, ComeAsSoonAsTheirEndIsKnown) {
  for (const std::string text : {"Hello there. ", "Is it? ", "Go on.\n"}) {
    PieceSplitter splitter;
    splitter.push(text);
    EXPECT_EQ(spoken(take_all(splitter)), std::string(trim(text)) + '|');
  }
}

TEST(Pieces, PauseLongerAtAParagraph) {
  std::vector<Pause> pauses;
  for (const SpeechPiece& piece : pieces_of("\n\nWell, hello. Again.\n\n* * *\n\nNext.", {.eager = true})) {
    if (!piece.spoken.empty()) pauses.push_back(piece.pause);
  }
  EXPECT_THAT(pauses, ElementsAre(Pause::none, Pause::clause, Pause::sentence, Pause::paragraph));
}

TEST(Pieces, ALongRunIsCutAtAClauseOrAWordOrAnywhere) {
  EXPECT_EQ(pieces_of(repeated("word ", 40) + "end, " + repeated("word ", 40))[0].spoken,
            repeated("word ", 40) + "end,");
  for (const SpeechPiece& piece : pieces_of(repeated("word ", 1000))) {
    EXPECT_THAT(piece.spoken, ::testing::MatchesRegex("word( word){0,62}"));
  }
  for (const char* part : {"x", "好", "😀", " ", "\u200B"}) {
    for (const SpeechPiece& piece : pieces_of(repeated(part, 20000))) {
      EXPECT_LE(count_characters(piece.spoken), 250) << part;
      EXPECT_LE(count_characters(piece.text), 4097) << part;
    }
  }
}

TEST(Pieces, AreTheSameHoweverTheTextIsCutAndLoseNothing) {
  const std::vector<std::string> parts = {"word", "Dr",   "A",    "12",    " ",        " ",      " ",
                                          ".",    ". ",   ", ",   "?",     "\"",       "\n",     "\r\n",
                                          "- ",   "#",    "```",  "好",    "。",       "😀",     "[",
                                          "](",   ")",    "*",    "\xE4",  "\x80",     "\uFEFF", repeated("y", 90),
                                          "<",    ">",    "<!--", "-->",   "<break/>", "<sup>",  "</sup>",
                                          "&",    "amp;", "[^",   "---\n", "a: ",      "$",      "\033["};
  std::mt19937 random(1);
  for (int trial = 0; trial < 500; ++trial) {
    std::string text;
    for (int count = static_cast<int>(random() % 120); count > 0; --count) text += parts[random() % parts.size()];
    const PieceOptions options{.eager = trial % 2 == 0, .skips_code = trial % 3 == 0};
    PieceSplitter splitter(options);
    for (std::size_t at = 0, size = 0; at < text.size(); at += size)
      splitter.push(text.substr(at, size = random() % 6));
    splitter.finish();
    const std::vector<SpeechPiece> pieces = take_all(splitter);
    ASSERT_EQ(pieces, pieces_of(text, options)) << text;
    std::string joined;
    for (const SpeechPiece& piece : pieces) joined += piece.text;
    ASSERT_EQ(joined, valid_utf8(text));
  }
}

}  // namespace
}  // namespace myna::test
