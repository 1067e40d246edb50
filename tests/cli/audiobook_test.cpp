#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "cli/shell.h"

namespace myna::test {
namespace {

using nlohmann::json;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

class Audiobook : public Shell {
 protected:
  Audiobook() {
    output_of(
        R"(printf -- '---\ntitle: Zoë & Co\nauthor: Ann Lee\n---\n# Rain\n\nPlease open the *window*. It costs $5.\n
<!-- secret -->\n\n# Sun\n\nThank you very much.\n' > a.md)");
  }

  json probe(std::string_view name) const {
    return json::parse(
        output_of(fmt::format("ffprobe -v error -show_chapters -show_format -show_streams -of json {}", name)));
  }
};

TEST_F(Audiobook, HasItsChaptersTagsCoverLoudnessAndSubtitles) {
  output_of(R"(ffmpeg -f lavfi -i color=s=32x48 -frames:v 1 cover.png
               myna speak -f a.md -o a.m4b --cover cover.png --bitrate 32 --subtitles a.tsv
               ffmpeg -i a.m4b -map 0:v -c copy back.png)");
  const json book = probe("a.m4b");
  EXPECT_EQ(book["format"]["tags"]["title"], "Zoë & Co");
  EXPECT_EQ(book["format"]["tags"]["artist"], "Ann Lee");
  EXPECT_LT(std::stoi(book["streams"][0]["bit_rate"].get<std::string>()), 36000);
  EXPECT_TRUE(file("back.png") == file("cover.png"));
  ASSERT_EQ(book["chapters"].size(), 2);
  EXPECT_EQ(book["chapters"][1]["tags"]["title"], "Sun");

  const std::string second = book["chapters"][1]["start_time"];
  EXPECT_THAT(output_of("transcribe a.m4b --offset " + second), Says("thank you very much"));
  const std::vector<std::string> rows = lines_of(file("a.tsv"));
  ASSERT_THAT(rows, ElementsAre(HasSubstr("text"), HasSubstr("\tRain"), HasSubstr("\tPlease open the window."),
                                HasSubstr("\tIt costs $5."), HasSubstr("\tSun"), HasSubstr("\tThank you")));
  EXPECT_NEAR(std::stod(rows[4]) / 1000, std::stod(second) + 0.15, 0.15);

  const std::vector<std::string> levels = lines_of(output_of(
      R"(ffmpeg -v info -i a.m4b -af ebur128=peak=true -vn -f null - 2>&1 | awk '$1 == "I:" || $1 == "Peak:" {print $2}')"));
  EXPECT_NEAR(std::stod(levels.at(0)), -19, 1);
  EXPECT_LT(std::stod(levels.at(1)), -1);
}

TEST_F(Audiobook, ResumesOnlyTheSameBookAndGivesTheSameFile) {
  output_of("myna speak -f a.md -o whole.m4b --subtitles whole.srt; echo old > a.m4b");
  // The disk is full within the second chapter.
  expect_error(R"(trap '' XFSZ; ulimit -f $(($(stat -c %s whole.m4b) * 9 / 10240))
                  myna speak -f a.md -o a.m4b --subtitles a.srt)",
               1, "File too large");
  EXPECT_EQ(file("a.m4b"), "old\n");
  output_of("test ! -e a.srt; mkdir kept; cp a.m4b.*.part kept");

  for (const char* change : {"--seed 1", "--type text"}) {
    const Outcome other = run(fmt::format("cp kept/* . && myna speak -f a.md -o a.m4b {}", change));
    EXPECT_EQ(other.status, 0);
    EXPECT_THAT(other.err, ::testing::AllOf(HasSubstr("is not resumed"), ::testing::Not(HasSubstr("resuming"))));
  }
  EXPECT_THAT(run("cp kept/* . && myna speak -f a.md -o a.m4b --subtitles a.srt").err, HasSubstr("resuming at"));
  EXPECT_TRUE(file("a.m4b") == file("whole.m4b"));
  EXPECT_EQ(file("a.srt"), file("whole.srt"));
  EXPECT_EQ(output_of("find . -maxdepth 1 -name '*.part'"), "");
}

TEST_F(Audiobook, AMistakeShowsBeforeAnythingIsSaid) {
  expect_error("myna speak a.md", 2, "read it with -f");
  expect_error("myna speak -f a.md --format m4b -o -", 2, "needs a file");
  expect_error("myna speak -f a.md -o a.wav --bitrate 64", 2, "lossy");
  expect_error("myna speak -f a.md -o a.mp3 --title T", 2, "need -o FILE.m4b");
  expect_error("myna speak -f a.md -o a.m4b --subtitles a.md", 2, "would replace the text");
  expect_error("myna speak -f a.md -o a.m4b --subtitles a.doc", 2, "srt, vtt");
  expect_error("myna speak -f a.md -o a.m4b --cover a.md", 1, "not a JPEG or PNG");
  expect_error("myna speak -f a.md -o a.m4b --bitrate 320k", 1, "at most 132 kbit/s");
  expect_error("myna speak -f a.md -o absent/a.m4b", 1, "cannot write absent/a.m4b");
  expect_error("myna speak '...' -o a.m4b", 1, "nothing that can be pronounced");
  expect_error(R"(printf 'caf\xE9 noir' > b.txt; myna speak -f b.txt -o a.m4b)", 1, "--encoding");
  EXPECT_THAT(files_in("."), ElementsAre("a.md", "b.txt", "man.wav", "might.wav"));
}

TEST_F(Audiobook, ADocumentSoundsAsItsTextInAnyEncoding) {
  output_of(R"(myna speak "Café." -o plain.m4a
               printf '<p>Caf\xE9.<!-- No. -->' > a.html; myna speak -f a.html --encoding latin1 -o page.m4a
               printf 'Café.' | iconv -f utf-8 -t utf-16 | myna speak -f - -o wide.m4a)");
  EXPECT_TRUE(file("page.m4a") == file("plain.m4a"));
  EXPECT_THAT(output_of("myna speak '<!-- No. -->Fish &amp; <b>chips</b>.' -o a.wav --subtitles a.srt; cat a.srt"),
              HasSubstr("\nFish & chips.\n"));
  EXPECT_TRUE(file("wide.m4a") == file("plain.m4a"));
  EXPECT_EQ(probe("plain.m4a")["streams"][0]["codec_name"], "aac");
  EXPECT_THAT(output_of("myna voices"), HasSubstr("en_US-ljspeech-medium\tmodel\n"));
}

}  // namespace
}  // namespace myna::test
