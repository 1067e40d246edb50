#include <fstream>
#include <nlohmann/json.hpp>

#include "blocks/block.h"
#include "support/files.h"

namespace myna::test {
namespace {

TEST(Blocks, DecodeAsTheGgufPackageDoes) {
  const auto cases = nlohmann::json::parse(std::ifstream(source_path("tests/data/blocks.json")));
  ASSERT_EQ(cases.size(), 28);
  for (const auto& recorded : cases) {
    const auto hex = recorded["hex"].get<std::string>();
    std::vector<std::byte> bytes;
    for (std::size_t i = 0; i < hex.size(); i += 2)
      bytes.push_back(static_cast<std::byte>(std::stoi(hex.substr(i, 2), nullptr, 16)));
    const auto expected = recorded["values"].get<std::vector<float>>();
    const StoredTensor tensor{
        element_type_from_id(recorded["id"]).value_or(ElementType::f32), {std::ssize(expected)}, bytes};
    ASSERT_EQ(byte_count(tensor.type, tensor.size()), bytes.size());
    EXPECT_THAT(decode_values(tensor), testing::Pointwise(testing::FloatEq(), expected)) << recorded["name"];
  }
}

}  // namespace
}  // namespace myna::test
