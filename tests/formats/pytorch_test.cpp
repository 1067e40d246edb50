#include <numeric>
#include <random>
#include <string>
#include <vector>

#include "formats/model_file.h"
#include "formats/model_header.h"
#include "support/files.h"
#include "support/pytorch_writer.h"

namespace myna::test {
namespace {

using namespace std::string_literals;
using pytorch::dictionary;
using pytorch::integer;
using pytorch::string;
using testing::ElementsAre;
using testing::Key;
using Sizes = std::vector<std::int64_t>;

ModelFile parse(std::string_view contents) { return parse_model_file(std::as_bytes(std::span(contents)), "model"); }

std::filesystem::path recorded(std::string_view name) {
  return source_path(fmt::format("tests/data/pytorch/{}", name));
}

std::string repeated(const std::string& text, int times) {
  std::string all;
  for (int i = 0; i < times; ++i) all += text;
  return all;
}

std::vector<float> counting(std::size_t count) {
  std::vector<float> values(count);
  std::iota(values.begin(), values.end(), 0.0F);
  return values;
}

// A checkpoint whose tensor "a" is a view of `values`.
std::string view_of(const std::vector<float>& values, std::int64_t offset, const Sizes& shape, const Sizes& strides) {
  pytorch::Checkpoint checkpoint;
  const StoredTensor storage = stored_floats(values, {std::ssize(values)});
  return checkpoint.file(dictionary(string("a") + checkpoint.view(storage, offset, shape, strides)));
}

// A checkpoint that has one tensor, and these further keys and values.
std::string checkpoint_with(const std::string& items) {
  const std::vector<float> values{1};
  pytorch::Checkpoint checkpoint;
  return checkpoint.file(
      dictionary(items + string("model") + checkpoint.state_dict({{"a", stored_floats(values, {})}})));
}

class Recorded : public testing::TestWithParam<const char*> {};

INSTANTIATE_TEST_SUITE_P(PyTorch, Recorded,
                         testing::Values("protocol2", "protocol3", "protocol4", "protocol5", "legacy2", "legacy4",
                                         "zip64"),
                         [](const auto& info) { return info.param; });

TEST_P(Recorded, HasTheTensorsAndSettingsThatWereSaved) {
  const ModelFile file = open_model_file(recorded(GetParam() + ".pt"s));
  const ModelFile expected = open_model_file(recorded("expected.safetensors"));
  ASSERT_EQ(file.tensors.size(), expected.tensors.size());
  for (const auto& [name, tensor] : expected.tensors) {
    EXPECT_EQ(file.tensors.at(name).type, tensor.type) << name;
    EXPECT_EQ(file.tensors.at(name).shape, tensor.shape) << name;
    EXPECT_EQ(data_of(file.tensors.at(name)), data_of(tensor)) << name;
  }
  const Metadata settings{{"format", "pytorch"s},
                          {"lists.mixed", std::vector{1.0, 0.5}},
                          {"lists.names", std::vector{"a"s, "b"s}},
                          {"lists.sizes", Sizes{1, 2}},
                          {"optimizer.state.0.step", 3},
                          {"settings.causal", 1},
                          {"settings.dropout", 0.5},
                          {"settings.large", -(std::int64_t{1} << 40)},
                          {"settings.name", "né"s},
                          {"settings.rate", 16000},
                          {"split.count", 2}};
  EXPECT_TRUE(file.metadata == settings);
}

TEST_P(Recorded, TensorsInOrderAreUsedInPlace) {
  const std::string contents = read_file(recorded(GetParam() + ".pt"s), 1 << 20);
  const ModelFile file = parse(contents);
  const std::string_view whole = data_of(file.tensors.at("whole"));
  EXPECT_EQ(whole.data(), contents.data() + contents.find(whole));
  EXPECT_EQ(data_of(file.tensors.at("offset")).data(), whole.data() + 12 * sizeof(float));
}

TEST_P(Recorded, DamageIsAnErrorOrLeavesSoundTensors) {
  const std::string contents = read_file(recorded(GetParam() + ".pt"s), 1 << 20);
  constexpr std::size_t kZipEndBytes = 22;  // Part of this last record can be done without.
  std::mt19937 random(1);
  for (int round = 0; round < 300; ++round) {
    std::vector<char> bytes(contents.begin(), contents.end());  // With no spare room, in which a stray read would hide.
    EXPECT_THROW(parse({bytes.data(), random() % (bytes.size() - kZipEndBytes)}), Error);
    bytes[random() % bytes.size()] = static_cast<char>(random());
    try {
      const ModelFile file = parse({bytes.data(), bytes.size()});
      for (const auto& [name, tensor] : file.tensors)
        EXPECT_EQ(std::ssize(std::string(data_of(tensor))), byte_count(tensor.type, tensor.size()));
    } catch (const Error& error) {
      EXPECT_THAT(error.what(), testing::StartsWith("model"));
    }
  }
}

TEST(PyTorch, NamesWhatItDoesNotRead) {
  EXPECT_ERROR(open_model_file(recorded("deflated.pt")), "compressed or encrypted by a zip program");
  EXPECT_ERROR(open_model_file(recorded("torchscript.pt")), "is a TorchScript program");
  EXPECT_ERROR(open_model_file(recorded("module.pt")), "holds a whole Python object");
  EXPECT_ERROR(open_model_file(recorded("doubles.pt")), "DoubleStorage");
  EXPECT_ERROR(open_model_file(recorded("negated.pt")), "negated view");
  EXPECT_ERROR(parse("\x80\x04}(and so on)"), "a Python pickle that torch.save did not write");

  const auto with_replaced = [](std::string_view from, std::string_view to) {
    std::string contents = read_file(recorded("protocol2.pt"), 1 << 20);
    return contents.replace(contents.rfind(from), from.size(), to);
  };
  EXPECT_ERROR(parse(with_replaced("little", "bigend")), "big-endian");
  EXPECT_ERROR(parse(with_replaced("data.pkl", "word.xml")), "not a PyTorch checkpoint");
  EXPECT_ERROR(parse(with_replaced("data/0", "data/x")), "lacks its member");
}

TEST(PyTorch, ExecutesNothing) {
  const TemporaryFolder folder;
  const std::string call = "cos\nmkdir\n(" + string((folder / "made").string()) + "tR";
  const ModelFile file = parse(checkpoint_with(string("call") + call));
  EXPECT_THAT(file.metadata, ElementsAre(Key("format")));
  EXPECT_TRUE(std::filesystem::is_empty(folder.path()));
}

TEST(PyTorch, FindsTheStateDict) {
  const std::vector<float> values{1};
  const auto names_under = [&](const std::string& key) {
    pytorch::Checkpoint checkpoint;
    const std::string tensors = checkpoint.state_dict({{"a", stored_floats(values, {1})}});
    return parse(checkpoint.file(dictionary(string(key) + tensors + string("model") + dictionary(string("n") + "N"))))
        .tensors;
  };
  EXPECT_THAT(names_under("state_dict"), ElementsAre(Key("a")));
  EXPECT_THAT(names_under("model_state_dict"), ElementsAre(Key("a")));
  EXPECT_THAT(names_under("generator"), ElementsAre(Key("generator.a")));
  EXPECT_THAT(parse(checkpoint_with("")).tensors, ElementsAre(Key("a")));
}

TEST(PyTorch, ReadsTheOrderedDictsOfPython2) {
  const std::string pairs = "ccollections\nOrderedDict\n](](U\1n" + integer(5) + "ee\x85R";
  EXPECT_EQ(parse(checkpoint_with(string("old") + pairs)).integer("old.n"), 5);
}

TEST(PyTorch, AnyViewHasTheValuesThatItsStridesSay) {
  const std::vector<float> values = counting(1 << 17);
  std::mt19937 random(2);
  const auto below = [&](int end) { return static_cast<std::int64_t>(random() % end); };
  for (int round = 0; round < 40; ++round) {
    const int longest = round < 4 ? 110 : 5, shortest = round < 4 ? 70 : 1;  // The first few outgrow the buffer.
    const auto size = [&] { return shortest + below(longest - shortest); };
    const Sizes shape{size(), size(), size()}, strides{below(20), below(5), below(3)};
    const std::int64_t offset = below(9);
    std::vector<float> expected(shape[0] * shape[1] * shape[2]);
    for (std::int64_t i = 0; i < std::ssize(expected); ++i) {
      expected[i] = values[offset + i / shape[2] / shape[1] * strides[0] + i / shape[2] % shape[1] * strides[1] +
                           i % shape[2] * strides[2]];
    }
    const std::string contents = view_of(values, offset, shape, strides);
    EXPECT_TRUE(data_of(parse(contents).tensors.at("a")) == data_of(stored_floats(expected, shape))) << round;
  }
}

TEST(PyTorch, AViewMustLieInItsStorage) {
  constexpr std::int64_t kHuge = std::numeric_limits<std::int64_t>::max();
  const std::vector<float> values = counting(6);
  EXPECT_NO_THROW(parse(view_of(values, 0, {2, 1, 3}, {1, kHuge, 2})));
  EXPECT_ERROR(parse(view_of(values, 1, {2, 3}, {1, 2})), "reaches past its storage");
  EXPECT_ERROR(parse(view_of(values, 6, {}, {})), "reaches past its storage");
  EXPECT_ERROR(parse(view_of(values, kHuge, {1}, {1})), "reaches past its storage");
  EXPECT_ERROR(parse(view_of(values, 0, {5}, {kHuge / 2 + 1})), "reaches past its storage");
  EXPECT_ERROR(parse(view_of(values, 5, {2}, {-1})), "lacks a valid shape or strides");
  EXPECT_ERROR(parse(view_of(values, 0, {2}, {})), "1 dimensions but 0 strides");
  EXPECT_ERROR(parse(view_of(values, 0, {kHuge, kHuge}, {0, 0})), "impossible shape");
}

TEST(PyTorch, ASmallFileCannotAskForMuch) {
  EXPECT_ERROR(parse(view_of(counting(1), 0, {1 << 20, 1 << 20}, {0, 0})), "at most 16 times its size");
  EXPECT_ERROR(parse(checkpoint_with(string("long") + "(" + std::string(2'000'000, 'N') + "t")), "instructions");
  EXPECT_ERROR(parse(checkpoint_with(string("self") + "}q\1" + string("a") + "h\1s")), "nests dictionaries");

  // Each dictionary holds the one before it ten times.
  std::string doubling =
      "}q\1"
      "0";
  for (int level = 0; level < 20; ++level)
    doubling += dictionary(repeated("K\1h\1", 10)) +
                "q\1"
                "0";
  EXPECT_ERROR(parse(checkpoint_with(string("wide") + doubling + "h\1")), "names and settings take more");
}

TEST(PyTorch, DeepListsNeedNoRecursion) {
  EXPECT_EQ(parse(checkpoint_with(string("deep") + "N" + std::string(200'000, '\x85'))).tensors.size(), 1);
}

TEST(PyTorch, ItsFirstBytesTellOnlyItsFormat) {
  const auto read = [](std::int64_t /*first*/, std::int64_t /*count*/) { return "PK\3\4 and so on"s; };
  EXPECT_THAT(read_model_header(read, 14, "model"),
              testing::Optional(testing::Field(&ModelFile::metadata, ElementsAre(Key("format")))));
}

TEST(PyTorch, AFolderStandsForItsFileOrItsShards) {
  const TemporaryFolder folder;
  const std::vector<float> values = counting(2);
  write_file_atomically(folder / "1.bin", pytorch::file({{"a", stored_floats(values, {2})}}));
  std::filesystem::copy(recorded("protocol2.pt"), folder / "2.bin");
  write_file_atomically(folder / "pytorch_model.bin.index.json", R"({"weight_map": {"a": "1.bin", "b": "2.bin"}})");
  const ModelFile sharded = open_model_file(folder.path());
  EXPECT_EQ(sharded.string("format"), "pytorch");
  EXPECT_EQ(data_of(sharded.tensors.at("a")), data_of(stored_floats(values, {2})));
  EXPECT_EQ(data_of(sharded.tensors.at("permuted")),
            data_of(open_model_file(recorded("expected.safetensors")).tensors.at("permuted")));

  std::filesystem::copy(folder / "1.bin", folder / "pytorch_model.bin");
  EXPECT_THAT(open_model_file(folder.path()).tensors, ElementsAre(Key("a")));
}

}  // namespace
}  // namespace myna::test
