#include "text/byte_level_vocabulary.h"

#include "core/files.h"
#include "support/files.h"

namespace myna::test {
namespace {

using namespace std::string_literals;
using testing::ElementsAre;

std::vector<std::string> read(const char* file_name, std::string_view contents) {
  const TemporaryFolder folder;
  write_file_atomically(folder / file_name, contents);
  return read_byte_level_vocabulary(folder.path());
}

TEST(ByteLevelVocabulary, GivesRawBytesById) {
  EXPECT_THAT(read("vocab.json",
                   "\uFEFF"
                   R"({"Ġa":1, "Ã©":0, "\u0100ĊġłŃ":2, "\"":4, "<｜end｜>":5})"),
              ElementsAre("é", " a", "\0\n\x7F\xA0\xAD"s, "", "\"", "<｜end｜>"));
}

TEST(ByteLevelVocabulary, FindsItsPlaceInATokenizerFile) {
  EXPECT_THAT(read("tokenizer.json", R"({"added_tokens": [{"id": 7}], "vocab": {"x": 0}, "other": {"vocab": {"y": 0}},
                                         "model": {"unk": {"z": 0}, "vocab": {"model": 0, "vocab": 1}, "merges": []}})"),
              ElementsAre("model", "vocab"));
}

TEST(ByteLevelVocabulary, NamesWhatIsWrong) {
  EXPECT_ERROR(read("merges.txt", ""), "neither vocab.json nor tokenizer.json");
  EXPECT_ERROR(read("vocab.json", R"({"a":0,"b":1)"), "cut off");
  EXPECT_ERROR(read("vocab.json", R"({"a":0,"b":0})"), "two tokens have the id 0");
  EXPECT_ERROR(read("tokenizer.json", R"({"model":{"vocab":[["a",-1.5]]}})"), "no byte-level vocabulary");
  for (const std::string id : {"-1", "4000000000", "\"0\"", "[0]"}) {
    EXPECT_ERROR(read("vocab.json", R"({"a":)" + id + "}"), R"(the id of "a")") << id;
  }
}

}  // namespace
}  // namespace myna::test
