#include <fstream>
#include <map>
#include <nlohmann/json.hpp>

#include "shell.h"
#include "text/lists.h"

namespace myna::test {
namespace {

using Json = nlohmann::json;
using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::MatchesRegex;

using Align = Shell;

constexpr std::string_view kPrelude = R"(make_talk; align() { myna align -m tiny -l en "$@"; }
  man='He was not an ill-disposed young man;'; might='he MIGHT even have been made amiable himself!'
)";

std::string with_prelude(std::string_view script) { return std::string(kPrelude).append(script); }

TEST_F(Align, KeepsTheTextHoweverItWasSaved) {
  output_of(with_prelude(R"(printf 'Ada: %s\nBob: %s\n' "$man" "$might" > plain.txt
    sed 's/$/\r/' plain.txt | iconv -t UTF-16 > wide.txt
    align talk.wav plain.txt -o out -f srt,json; align talk.wav - -o wide.srt < wide.txt
    align talk.wav out.json -o again.srt)"));
  EXPECT_THAT(file("out.srt"), MatchesRegex("1\n00:00:00,.*\nAda: He was not an ill-disposed young man;\n\n"
                                            "2\n00:00:06,.*\nBob: he MIGHT even have.been.made.amiable.himself!\n\n"));
  EXPECT_EQ(file("wide.srt"), file("out.srt"));
  EXPECT_EQ(file("again.srt"), file("out.srt"));
}

TEST_F(Align, MarksAndReportsWhatOnlyOneSideHas) {
  const Outcome outcome = run(with_prelude(R"(printf '# A title that nobody reads\n\n*%s*\n' "$man" > talk.md
    align talk.wav talk.md -f json)"));
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_THAT(lines_of(outcome.err), ElementsAre(HasSubstr("not said, at 00:00:00: \"A title that nobody reads\""),
                                                 AllOf(HasSubstr("not in the text, from 00:00:06"), Says("he might"))));
  const Json segments = Json::parse(outcome.out)["segments"];
  ASSERT_EQ(segments.size(), 3);
  EXPECT_EQ(segments[0]["mismatch"], "not_said");
  EXPECT_EQ(segments[1]["text"], " He was not an ill-disposed young man;");
  EXPECT_EQ(segments[2]["mismatch"], "not_in_text");
}

TEST_F(Align, TimesSubtitlesAgain) {
  EXPECT_THAT(
      output_of(with_prelude(R"(cue() { printf '%s\n01:00:%s,000 --> 01:00:%s,900\n%b\n\n' "$1" "$2" "$2" "$3"; }
    { cue 1 10 'He was\nnot an ill-disposed young man;'; cue 2 14 '[music]'; cue 3 16 "$might"; } > late.srt
    align talk.wav late.srt -f srt)")),
      MatchesRegex("1\n00:00:00,[0-9]+ --> 00:00:03,[0-9]+\nHe was\nnot an ill-disposed young man;\n\n"
                   "2\n00:00:04,[0-9]+ --> 00:00:05,[0-9]+\n.music.\n\n"
                   "3\n00:00:06,.*\nhe MIGHT even have been made amiable himself!\n\n"));
}

TEST_F(Align, AgreesWithAForcedAligner) {
  const auto table = shared_path("speech/words.tsv");
  SKIP_WITHOUT(table);
  std::map<std::string, std::vector<std::vector<std::string>>> clips;
  for (const std::string& line : lines_of(output_of("tail -n +2 '" + table.string() + "'")))
    clips[line.substr(0, line.find('\t'))].push_back(split(line, '\t'));

  std::vector<double> errors;
  for (const auto& [name, rows] : clips) {
    std::ofstream text(path_of("words.txt"));
    for (const auto& row : rows) text << row[1] << ' ' << std::flush;
    const Outcome outcome =
        run("myna align -m tiny -l en -f json '" + (table.parent_path() / name).string() + "' words.txt");
    const Json words = Json::parse(outcome.out)["words"];
    ASSERT_EQ(words.size(), rows.size()) << outcome.err;
    for (std::size_t i = 0; i < rows.size(); ++i) {
      errors.push_back(std::abs(words[i]["start"].get<double>() - std::stod(rows[i][2])));
      errors.push_back(std::abs(words[i]["end"].get<double>() - std::stod(rows[i][3])));
    }
  }
  std::ranges::sort(errors);
  EXPECT_LE(errors[errors.size() / 2], 0.05);
}

TEST_F(Align, NamesTheCauseOfAFailure) {
  expect_error("myna align man.wav", 2, "a recording and its text");
  expect_error("echo Hello > a.txt; myna align a.txt man.wav", 2, "man.wav is a recording, not a text");
  expect_error("myna align a.txt - < man.wav", 1, "standard input is a recording, not a text");
  expect_error("myna align man.wav absent.txt", 1, "absent.txt");
  expect_error("echo > blank.txt; myna align man.wav blank.txt", 1, "blank.txt has no text");
  expect_error("printf 'caf\\xe9' > latin.txt; myna align man.wav latin.txt", 1, "--encoding");
  expect_error("echo '{\"segments\":' > cut.json; myna align man.wav cut.json", 1, "cut.json");
  expect_error("echo Hello > a.txt; myna align man.wav a.txt -o a.txt", 1, "a.txt");
  expect_error(
      "echo 'Preheat the oven, whisk four eggs with sugar, and fold in the sifted flour.' > cake.txt\n"
      "myna align -m tiny man.wav cake.txt",
      1, "not that of the recording");
}

}  // namespace
}  // namespace myna::test
