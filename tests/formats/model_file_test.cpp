#include "formats/model_file.h"

#include <algorithm>
#include <random>
#include <string>
#include <utility>
#include <vector>

#include "support/files.h"
#include "support/model_writers.h"

namespace myna::test {
namespace {

using namespace std::string_literals;
using enum ElementType;
using testing::ElementsAre;
using testing::Key;

ModelFile parse(std::string_view contents) { return parse_model_file(std::as_bytes(std::span(contents)), "model"); }

// Tensors of different shapes get different bytes.
StoredTensor tensor_of(ElementType type, std::vector<std::int64_t> shape) {
  static const std::vector<std::byte> noise = [] {
    std::vector<std::byte> bytes(1 << 14);
    std::ranges::generate(bytes, [random = std::mt19937(1)]() mutable { return static_cast<std::byte>(random()); });
    return bytes;
  }();
  StoredTensor tensor{.type = type, .shape = std::move(shape)};
  tensor.bytes = std::span(noise).subspan(tensor.size(), byte_count(type, tensor.size()));
  return tensor;
}

NamedTensors float_tensors() {
  return {{"conv", tensor_of(f16, {2, 3, 5})}, {"matrix", tensor_of(bf16, {3, 7})}, {"scalar", tensor_of(f32, {})}};
}

void expect_tensors(const ModelFile& file, const NamedTensors& expected) {
  ASSERT_EQ(file.tensors.size(), expected.size());
  for (const auto& [name, tensor] : expected) {
    EXPECT_EQ(file.tensors.at(name).type, tensor.type) << name;
    EXPECT_EQ(file.tensors.at(name).shape, tensor.shape) << name;
    EXPECT_EQ(data_of(file.tensors.at(name)), data_of(tensor)) << name;
  }
}

std::string format_of(const ModelFile& file) { return std::get<std::string>(file.metadata.at("format")); }

std::string entry(std::string_view name, std::string_view dtype, std::string_view shape, std::string_view offsets) {
  return fmt::format(R"("{}":{{"dtype":"{}","shape":[{}],"data_offsets":[{}]}})", name, dtype, shape, offsets);
}

std::string file_of(const std::vector<std::string>& entries, std::size_t data_bytes) {
  return safetensors_file(fmt::format("{{{}}}  ", fmt::join(entries, ",")), std::string(data_bytes, 'x'));
}

std::string whisper_file(const NamedTensors& tensors, int ftype = 2001) {
  return whisper_cpp_file({.n_mels = 1, .ftype = ftype}, {"a", "", "\xE2\x82"}, tensors);
}

TEST(Safetensors, ReadsEachFloatType) {
  const std::string contents = safetensors_file(float_tensors());
  const ModelFile file = parse(contents);
  EXPECT_EQ(format_of(file), "safetensors");
  expect_tensors(file, float_tensors());
}

TEST(Safetensors, LeavesOutIntegerAndEmptyTensors) {
  const std::string contents = file_of(
      {entry("steps", "I64", "", "0,8"), entry("weight", "F32", "2", "8,16"), entry("zero", "F32", "0,3", "8,8")}, 16);
  EXPECT_THAT(parse(contents).tensors, ElementsAre(Key("weight")));
}

TEST(Safetensors, NamesWhatIsWrong) {
  const std::string first = entry("a", "F32", "2", "0,8");
  EXPECT_ERROR(parse(file_of({first}, 7)), "cut off");
  EXPECT_ERROR(parse(file_of({first}, 9)), "take 8 bytes, but it has 9");
  EXPECT_ERROR(parse(file_of({first, first}, 8)), R"("a" appears twice)");
  EXPECT_ERROR(parse(file_of({first, entry("b", "F32", "2", "4,12")}, 12)), R"("b" overlaps)");
  EXPECT_ERROR(parse(file_of({first, entry("b", "F32", "1", "12,16")}, 16)), "gap");
  EXPECT_ERROR(parse(file_of({entry("a", "F32", "3", "0,8")}, 8)), "its shape needs 12");
  EXPECT_ERROR(parse(file_of({entry("a", "F32", "4294967296,4294967296", "0,0")}, 0)), "impossible shape");
  EXPECT_ERROR(parse(file_of({entry("a", "F64", "1", "0,8")}, 8)), R"(are "F64", expected F32)");
  EXPECT_ERROR(parse(file_of({R"("a":)" + std::string(1000, '[')}, 0)), "deeper than the limit");
  EXPECT_ERROR(parse("\0\0\0\0\1\0\0\0{}"s), "the header's length");
  for (const std::string& bad :
       {entry("a", "F32", "-2", "0,8"), entry("a", "F32", "2.0", "0,8"), entry("a", "F32", "2", "8,0"),
        entry("a", "F32", "2", "0"), entry("a", "F32", "2", "0,18446744073709551615"), R"("a":1)"s}) {
    EXPECT_ERROR(parse(file_of({bad}, 8)), "lacks a valid") << bad;
  }
}

TEST(Safetensors, KeepsControlCharactersOutOfErrors) {
  EXPECT_ERROR(parse(file_of({entry(R"(a\n\u001b)", "F32", "3", "0,8")}, 8)), R"("a\n\x1b")");
}

class Folder : public testing::Test {
 protected:
  void write_index(std::string_view first, std::string_view second) const {
    write_file_atomically(folder / "model.safetensors.index.json",
                          fmt::format(R"({{"weight_map":{{"a":"{0}","b":"{0}","c":"{1}"}}}})", first, second));
  }

  TemporaryFolder folder;
};

TEST_F(Folder, StandsForItsFile) {
  EXPECT_ERROR(open_model_file(folder.path()), "has no model.safetensors");
  write_file_atomically(folder / "pytorch_model.bin", "");
  EXPECT_ERROR(open_model_file(folder.path()), "does not read pytorch_model.bin");
  write_file_atomically(folder / "model.safetensors", safetensors_file(float_tensors()));
  const ModelFile file = open_model_file(folder.path());
  file.release(file.tensors.at("conv"));
  expect_tensors(file, float_tensors());
}

TEST_F(Folder, JoinsItsShards) {
  NamedTensors first = float_tensors();
  NamedTensors second;
  second.insert(first.extract("conv"));
  write_file_atomically(folder / "1", safetensors_file(first));
  write_file_atomically(folder / "2", safetensors_file(second));
  write_index("1", "2");
  expect_tensors(open_model_file(folder.path()), float_tensors());

  write_file_atomically(folder / "2", safetensors_file(first));
  EXPECT_ERROR(open_model_file(folder.path()), "appears twice");
  write_file_atomically(folder / "2", whisper_file(second));
  EXPECT_ERROR(open_model_file(folder.path()), "not a safetensors file");
  write_index("1", "3");
  EXPECT_ERROR(open_model_file(folder.path()), "No such file");
}

TEST_F(Folder, RefusesShardsOutsideIt) {
  const std::string absolute = folder / "1";
  for (const std::string& name : {"../1"s, absolute, ".."s, R"(1\u0000)"s}) {
    write_index(name, name);
    EXPECT_ERROR(open_model_file(folder.path()), "not a file in its folder") << name;
  }
}

TEST(WhisperCpp, ReadsTheHeaderTheTokensAndEveryType) {
  NamedTensors tensors = float_tensors();
  for (int id = 0; id < 64; ++id) {
    if (const auto type = element_type_from_id(id)) tensors[std::to_string(id)] = tensor_of(*type, {2, 256});
  }
  const std::string contents = whisper_file(tensors);
  const ModelFile file = parse(contents);
  expect_tensors(file, tensors);
  EXPECT_EQ(format_of(file), "whisper.cpp");
  EXPECT_EQ(file.integer("n_vocab"), 51865);
  EXPECT_EQ(file.integer("n_text_ctx"), 448);
  EXPECT_EQ(file.integer("n_mels"), 1);
  EXPECT_THAT(file.strings("tokens"), ElementsAre("a", "", "\xE2\x82"));
  EXPECT_ERROR(file.integer("tokens"), "model: tokens is not an integer");
  EXPECT_ERROR(file.strings("merges"), "model has no merges");
}

TEST(WhisperCpp, RefusesOldBlockLayouts) {
  EXPECT_NO_THROW(parse(whisper_file({{"a", tensor_of(q5_0, {32})}}, 1008)));
  EXPECT_NO_THROW(parse(whisper_file({{"a", tensor_of(f16, {32})}}, 1)));
  EXPECT_ERROR(parse(whisper_file({{"a", tensor_of(q5_0, {32})}}, 8)), "version 0");
  EXPECT_ERROR(parse(whisper_file({{"a", tensor_of(q8_0, {32})}}, 1007)), "Q8_0 blocks are of version 1");
}

TEST(WhisperCpp, NamesWhatIsWrong) {
  const auto with_tensor = [](StoredTensor tensor) { return whisper_file({{"a", std::move(tensor)}}); };
  EXPECT_ERROR(parse(with_tensor({f32, {4}})), R"(cut off: tensor "a" needs 16 bytes)");
  EXPECT_ERROR(parse(with_tensor({f32, {1, 1, 1, 1, 1}})), "rank is 5");
  EXPECT_ERROR(parse(with_tensor({f32, {3, 0}})), "impossible shape [3, 0]");
  EXPECT_ERROR(parse(with_tensor({f32, {-1, -1}})), "impossible shape");
  EXPECT_ERROR(parse(with_tensor({f32, {1 << 30, 1 << 30, 1 << 30}})), "impossible shape");
  EXPECT_ERROR(parse(with_tensor({q4_k, {2, 384}})), "Q4_K needs a multiple of 256");
  EXPECT_ERROR(parse(with_tensor({ElementType{20}, {32}})), "type 20");
  EXPECT_ERROR(parse(whisper_file(float_tensors()) + whisper_cpp_records(float_tensors())), "appears twice");
  EXPECT_ERROR(parse(whisper_cpp_file({.n_text_layer = 2'000'000'000}, {}, {})), "n_text_layer is 2000000000");
}

TEST(WhisperCpp, ReadsSileroFiles) {
  const std::string contents = whisper_cpp_silero_file(float_tensors());
  EXPECT_EQ(format_of(parse(contents)), "whisper.cpp silero");
  expect_tensors(parse(contents), float_tensors());
}

TEST(WhisperCpp, ReadsThePublishedSileroFiles) {
  for (const char* version : {"5.1.2", "6.2.0"}) {
    const auto path = shared_path(fmt::format("models/for-tests-silero-v{}-ggml.bin", version));
    SKIP_WITHOUT(path);
    const ModelFile file = open_model_file(path);
    EXPECT_EQ(file.tensors.size(), 15);
    EXPECT_THAT(file.tensors.at("_model.encoder.0.reparam_conv.weight").shape, ElementsAre(128, 129, 3));
    EXPECT_THAT(file.tensors.at("_model.decoder.decoder.2.bias").shape, ElementsAre());
  }
}

TEST(ModelFile, NamesOtherKindsOfFile) {
  EXPECT_ERROR(parse(""), "is empty");
  EXPECT_ERROR(parse("version https://git-lfs.github.com/spec/v1\n"), "Git LFS pointer");
  EXPECT_ERROR(parse("PK\3\4\0\0\10\10\0\0"s), "PyTorch");
  EXPECT_ERROR(parse("GGUF\3\0\0\0{\0\0\0"s), "GGUF");  // With 123 tensors, it begins much like safetensors.
  EXPECT_ERROR(parse("\10\10\22\7pytorch"), "ONNX");
  EXPECT_ERROR(parse("<!DOCTYPE html>"), "web page");
  EXPECT_ERROR(parse(R"({"model_type": "whisper"})"), "unknown format");
}

// How many tensors the file gives, or -1 for an error. Either outcome must keep ModelFile's promises.
int count_sound_tensors(const std::string& contents) {
  // A buffer of the exact size lets the address sanitizer see a read past the end.
  const std::vector<char> bytes(contents.begin(), contents.end());
  try {
    const ModelFile file = parse({bytes.data(), bytes.size()});
    for (const auto& [name, tensor] : file.tensors) {
      EXPECT_GT(tensor.size(), 0);
      EXPECT_EQ(tensor.bytes.size(), byte_count(tensor.type, tensor.size()));
      EXPECT_TRUE(data_of(tensor).data() >= bytes.data() && &data_of(tensor).back() <= &bytes.back());
    }
    return static_cast<int>(file.tensors.size());
  } catch (const Error& error) {
    EXPECT_EQ(std::string_view(error.what()).find('\n'), std::string_view::npos) << error.what();
    return -1;
  }
}

TEST(ModelFile, SurvivesAnyCutAndRandomDamage) {
  std::mt19937 random(7);
  for (const std::string& whole :
       {safetensors_file(float_tensors()), whisper_file(float_tensors()), whisper_cpp_silero_file(float_tensors())}) {
    ASSERT_EQ(count_sound_tensors(whole), 3);
    for (std::size_t length = 0; length < whole.size(); ++length) {
      EXPECT_LT(count_sound_tensors(whole.substr(0, length)), 3) << length;
    }
    const std::string telling = "\0\1\n\x7F\x80\xFF\"019-,[]{}"s;
    for (int trial = 0; trial < 5000; ++trial) {
      std::string damaged = whole;
      for (int change = 0; change <= trial % 3; ++change) {
        const char byte = trial % 2 == 0 ? telling[random() % telling.size()] : static_cast<char>(random());
        damaged[random() % damaged.size()] = byte;
      }
      count_sound_tensors(damaged);
    }
  }
}

}  // namespace
}  // namespace myna::test
