#include <random>

#include "formats/byte_reader.h"
#include "formats/model_file.h"
#include "support/files.h"
#include "support/onnx_writer.h"

namespace myna::test::onnx {
namespace {

using testing::ElementsAre;
using testing::Key;

const std::vector<float> kValues{1, 2, 3, 4, 5, 6};

ModelFile parse(std::string_view bytes) { return parse_model_file(std::as_bytes(std::span(bytes)), "m.onnx"); }

std::string weight(std::string_view name) { return initializer(name, stored_floats(kValues, {2, 1, 3})); }

std::string convolutions() {
  return file(node("Identity", {"a.bias"}, "b.bias") +
              node("Conv", {"x", "a.weight", "a.bias"}, "y", attribute("dilations", 3) + attribute("strides", 1)) +
              node("ConvTranspose", {"y", "onnx::Conv_7", "b.bias"}, "z", attribute("strides", 8)) +
              weight("a.weight") + weight("a.bias") + weight("onnx::Conv_7"));
}

TEST(Onnx, NamesWeightsAfterTheirLayersAndKeepsTheirSpacing) {
  const std::string bytes = convolutions();
  const ModelFile model = parse(bytes);
  EXPECT_EQ(model.string("format"), "onnx");
  ASSERT_THAT(model.tensors, ElementsAre(Key("a.bias"), Key("a.weight"), Key("b.bias"), Key("b.weight")));
  EXPECT_THAT(model.tensors.at("b.weight").shape, ElementsAre(2, 1, 3));
  EXPECT_EQ(as_text(model.tensors.at("b.weight").bytes), as_text(std::as_bytes(std::span(kValues))));
  EXPECT_THAT(model.integers("a.weight.dilations"), ElementsAre(3));
  EXPECT_THAT(model.integers("b.weight.strides"), ElementsAre(8));
  EXPECT_FALSE(model.has("a.weight.strides"));
}

TEST(Onnx, ReadsPackedFieldsAndLeavesOutWhatIsNoWeight) {
  const std::string bytes =
      file(sized(5, sized(1, varint(1) + varint(2)) + integer(2, 1) + sized(4, "12345678") + sized(8, "packed")) +
           sized(5, integer(2, 10) + sized(8, "half") + sized(9, "12")) +
           sized(5, integer(2, 7) + sized(8, "index") + sized(9, "12345678")) +
           sized(5, integer(1, 0) + integer(2, 1) + sized(8, "empty")));
  const ModelFile model = parse(bytes);
  ASSERT_THAT(model.tensors, ElementsAre(Key("half"), Key("packed")));
  EXPECT_EQ(model.tensors.at("half").type, ElementType::f16);
  EXPECT_THAT(model.tensors.at("packed").shape, ElementsAre(1, 2));
}

TEST(Onnx, NamesWhatIsWrong) {
  const auto shaped = [](std::vector<std::int64_t> shape) {
    return file(initializer("w", stored_floats(kValues, std::move(shape))));
  };
  EXPECT_ERROR(parse(shaped({7})), "has 24 bytes, but its shape needs 28");
  EXPECT_ERROR(parse(shaped({-2, -3})), "impossible shape");
  EXPECT_ERROR(parse(shaped({std::int64_t{1} << 32, std::int64_t{1} << 32})), "impossible shape");
  EXPECT_ERROR(parse(shaped(std::vector<std::int64_t>(17, 1))), "more than 16 dimensions");
  EXPECT_ERROR(parse(file(weight("w") + weight("w"))), "appears twice");
  EXPECT_ERROR(parse(file(sized(5, integer(2, 1) + sized(8, "w") + integer(14, 1)))), "in another file");
  EXPECT_ERROR(parse(file(std::string(11, '\xFF'))), "longer than 10 bytes");
  EXPECT_ERROR(parse(file(varint(5 << 3 | 2) + varint(~std::uint64_t{0}))), "cut off");
}

TEST(Onnx, RefusesToRepeatATensorWithoutEnd) {
  const std::vector<float> values(1000);
  std::string graph = initializer("w", stored_floats(values, {1000}));
  for (int copy = 0; copy < 40; ++copy) graph += node("Identity", {"w"}, std::to_string(copy));
  EXPECT_ERROR(parse(file(graph)), "at most 16 times its size");
}

TEST(Onnx, RefusesAnyCutAndSurvivesRandomDamage) {
  const std::string whole = convolutions();
  for (std::size_t length = 0; length < whole.size(); ++length) EXPECT_THROW(parse(whole.substr(0, length)), Error);

  std::mt19937 random(3);
  int opened = 0;
  for (int trial = 0; trial < 5000; ++trial) {
    std::vector<char> bytes(whole.begin(), whole.end());
    for (int change = 0; change <= trial % 3; ++change) bytes[random() % bytes.size()] = static_cast<char>(random());
    try {
      const ModelFile model = parse({bytes.data(), bytes.size()});
      for (const auto& [name, tensor] : model.tensors) {
        EXPECT_EQ(tensor.bytes.size(), byte_count(tensor.type, tensor.size()));
        EXPECT_TRUE(as_text(tensor.bytes).data() >= bytes.data() && &as_text(tensor.bytes).back() <= &bytes.back());
      }
      ++opened;
    } catch (const Error& error) {
      EXPECT_THAT(error.what(), testing::StartsWith("m.onnx"));
    }
  }
  EXPECT_GT(opened, 0);
}

}  // namespace
}  // namespace myna::test::onnx
