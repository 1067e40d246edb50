#include "cli/shell.h"

namespace myna::test {
namespace {

using namespace testing;

class Completion : public Shell {
 protected:
  std::vector<std::string> offered(const std::string& words) const {
    return lines_of(output_of("myna __complete " + words + " | cut -f 1"));
  }
};

TEST_F(Completion, FollowsTheWordsSoFar) {
  EXPECT_THAT(offered("tra"), ElementsAre("words", "transcribe"));
  EXPECT_THAT(offered("models ''"), ElementsAre("words", "list", "pull", "remove"));
  EXPECT_THAT(offered("transcribe a.wav ''"), ElementsAre("files"));
  EXPECT_THAT(offered("transcribe --speakers ''"), ElementsAre("words", "auto", "channels", "turns", "none"));
  EXPECT_THAT(offered("transcribe --speakers=c"), ElementsAre("words", "channels"));
  EXPECT_THAT(offered("transcribe --prompt --speakers ''"), ElementsAre("files"));
  EXPECT_THAT(offered("transcribe --beam-size ''"), ElementsAre("words"));
  EXPECT_THAT(offered("transcribe -- --"), ElementsAre("files"));
  EXPECT_THAT(offered("transcribe -m tiny"), ElementsAre("files", "tiny", "tiny.en"));
  EXPECT_THAT(offered("chat -m Hugg"), Contains(kSmol));
}

TEST_F(Completion, OffersTheFlagsThatEachHelpLists) {
  const std::string script = R"(
    for command in "" $(myna __complete '' | tail -n +2 | cut -f 1); do
      diff <(myna __complete $command - | tail -n +2 | cut -f 1 | sort) \
           <(myna $command --help | grep -oE '^  -[^ ]+' | tr -d ' ' | tr , '\n' | sort) && echo same
    done)";
  EXPECT_THAT(lines_of(output_of(script)), AllOf(SizeIs(Gt(20)), Each("same")));
}

}  // namespace
}  // namespace myna::test
