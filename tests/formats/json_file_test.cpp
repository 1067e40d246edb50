#include "formats/json_file.h"

#include <string>

#include "core/files.h"
#include "formats/json_scanner.h"
#include "support/files.h"

namespace myna::test {
namespace {

class JsonFile : public testing::Test {
 protected:
  nlohmann::json read(std::string_view contents) const {
    write_file_atomically(path, contents);
    return read_json_file(path);
  }

  TemporaryFolder folder;
  std::filesystem::path path = folder / "config.json";
};

TEST_F(JsonFile, ReadsWhatWindowsSaves) { EXPECT_EQ(read("\uFEFF{\r\n\"width\": 384\r\n}\r\n").at("width"), 384); }

TEST_F(JsonFile, NamesTheFileAndThePlaceOfBadSyntax) {
  EXPECT_ERROR(read("[1,x]"), "config.json is cut off or damaged: invalid JSON at byte 4");
  for (const char* bad : {"", "{\"a\":", "{} {}", "1e999", "\"\xFF\""}) EXPECT_ERROR(read(bad), "invalid JSON") << bad;
}

TEST_F(JsonFile, ReadsPythonsInfinityOutsideStrings) {
  EXPECT_EQ(read(R"(["\"Infinity", "\\", Infinity, -Infinity, "Infinity"])"),
            nlohmann::json({"\"Infinity", "\\", 1e308, -1e308, "Infinity"}));
  EXPECT_ERROR(read("[Infinity,x]"), "invalid JSON at byte 11");
}

TEST_F(JsonFile, LimitsNesting) {
  const auto nested = [](int depth) { return std::string(depth, '[') + std::string(depth, ']'); };
  EXPECT_TRUE(read(nested(kMaxJsonDepth)).is_array());
  EXPECT_ERROR(read(nested(kMaxJsonDepth + 1)), "deeper than the limit");
}

TEST_F(JsonFile, LimitsSize) {
  write_file_atomically(path, "");
  std::filesystem::resize_file(path, kMaxJsonBytes + 1);
  EXPECT_ERROR(read_json_file(path), "larger than the limit");
}

}  // namespace
}  // namespace myna::test
