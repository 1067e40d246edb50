#include "formats/client_json.h"

#include <gmock/gmock.h>

#include "core/error.h"

namespace myna {
namespace {

using Json = nlohmann::ordered_json;

TEST(ClientJson, IsReadAsTheLibraryReadsIt) {
  for (const char* text : {"null", "[]", R"("text")", R"([[1, [-2]], {}, 0.5, true, {"a": [{"b": null}]}, 3])",
                           R"({"z": {"y": [1], "x": 2}, "a": 18446744073709551615, "m": "", "z": [false], "b": {}})"}) {
    EXPECT_EQ(parse_client_json(text).dump(), Json::parse(text).dump());
  }
}

TEST(ClientJson, RefusesWhatIsNotJson) {
  for (const char* text : {"", "[1,", R"({"a" 1})", "{} {}", "]", "1e999"}) {
    EXPECT_THAT([&] { parse_client_json(text); }, testing::ThrowsMessage<Error>(testing::HasSubstr("expected JSON")));
  }
}

// An array that has grown to three values has room to spare, and a copy of it has none.
TEST(ClientJson, LaterKeysDoNotCopyAnEarlierValue) {
  const Json value = parse_client_json(R"({"list": [1, 2, 3], "a": 0, "b": 0, "c": 0, "d": 0})");
  EXPECT_GT(value.at("list").get_ref<const Json::array_t&>().capacity(), 3U);
}

}  // namespace
}  // namespace myna
