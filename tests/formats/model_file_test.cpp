#include "formats/model_file.h"

#include <fmt/ranges.h>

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
  EXPECT_EQ(file.string("format"), "safetensors");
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
  EXPECT_ERROR(open_model_file(folder.path()), "pytorch_model.bin is empty");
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
  EXPECT_EQ(file.string("format"), "whisper.cpp");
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
  EXPECT_ERROR(parse(with_tensor({ElementType{15}, {32}})), "type 15");
  EXPECT_ERROR(parse(whisper_file(float_tensors()) + whisper_cpp_records(float_tensors())), "appears twice");
  EXPECT_ERROR(parse(whisper_cpp_file({.n_text_layer = 2'000'000'000}, {}, {})), "n_text_layer is 2000000000");
}

TEST(WhisperCpp, ReadsParakeetFilesAndNamesWhatIsWrong) {
  const auto header_with = [](int durations) {
    std::string header = "lmgg";
    append_raw(header, std::array{2, 5000, 64, 4, 3, 1, 2007});         // The sizes up to n_mels, and ftype.
    append_raw(header, std::array{2, 8, 16, 9, 32, 2, durations, 10});  // The sizes from n_fft on.
    append_raw(header, std::array{1, 2, 0, 0, 1, 0});  // A filter of two bins, and a window of one sample.
    append_raw(header, std::array{0, 4, 2, 0, 1});     // Two durations, and two tokens.
    return header + "a";
  };
  const std::string header = header_with(2);
  const std::string contents = header + whisper_cpp_records(float_tensors());
  const ModelFile file = parse(contents);
  expect_tensors(file, float_tensors());
  EXPECT_EQ(file.string("format"), "whisper.cpp parakeet");
  EXPECT_EQ(file.integer("parakeet.n_audio_layer"), 3);
  EXPECT_EQ(file.integer("parakeet.n_pred_dim"), 32);
  EXPECT_THAT(file.integers("parakeet.durations"), ElementsAre(0, 4));
  EXPECT_THAT(file.strings("parakeet.tokens"), ElementsAre("", "a"));
  EXPECT_ERROR(parse(header_with(0)), "n_tdt_durations is 0");
  EXPECT_ERROR(parse(header_with(2000)), "2000 durations");
  for (std::size_t size = 72; size < header.size(); ++size) EXPECT_ERROR(parse(header.substr(0, size)), "is cut off");
}

TEST(WhisperCpp, ReadsSileroFiles) {
  const std::string contents = whisper_cpp_silero_file(float_tensors());
  EXPECT_EQ(parse(contents).string("format"), "whisper.cpp silero");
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

Metadata every_kind_of_value() {
  return {{"integer", 7},
          {"number", 0.5},
          {"string", "\0\xFF"s},
          {"integers", std::vector<std::int64_t>{-1, 2}},
          {"numbers", std::vector{0.25, -8.0}},
          {"strings", std::vector{"a"s, ""s}}};
}

// A GGUF file whose one key, "k", has a type and then these fields.
template <class... Fields>
std::string gguf_with_value(int type, Fields... fields) {
  std::string file = gguf_header(0, 1);
  append_gguf(file, "k"s);
  append_i32(file, type);
  (append_raw(file, fields), ...);
  return file;
}

TEST(Gguf, ReadsMetadataAndEveryTypeAtAnyAlignment) {
  NamedTensors tensors = float_tensors();
  for (int id = 0; id < 64; ++id) {
    if (const auto type = element_type_from_id(id)) tensors[std::to_string(id)] = tensor_of(*type, {2, 256});
  }
  expect_tensors(parse(gguf_file({}, tensors)), tensors);
  for (const int alignment : {1, 8, 4096}) {
    Metadata metadata = every_kind_of_value();
    metadata["general.alignment"] = alignment;
    std::string contents = gguf_file(metadata, tensors);
    contents[4] = 2;  // The version.
    expect_tensors(parse(contents), tensors);
    metadata["format"] = "gguf";
    EXPECT_EQ(parse(contents).metadata, metadata);
  }
}

TEST(Gguf, WidensEveryNumericType) {
  const auto check = [](int type, auto value) {
    EXPECT_EQ(parse(gguf_with_value(type, value)).number("k"), value) << type;
    EXPECT_THAT(parse(gguf_with_value(9, type, std::uint64_t{2}, value, value)).numbers("k"),
                ElementsAre(value, value));
  };
  check(0, std::uint8_t{200});
  check(1, std::int8_t{-100});
  check(2, std::uint16_t{60'000});
  check(3, std::int16_t{-30'000});
  check(4, std::uint32_t{4'000'000'000});
  check(5, -2'000'000'000);
  check(6, 0.1F);
  check(7, true);
  check(10, std::uint64_t{1} << 40);
  check(11, -(std::int64_t{1} << 40));
  check(12, 0.1);
}

TEST(Gguf, ChecksTheTypeOfAValue) {
  const ModelFile file = parse(gguf_file(every_kind_of_value()));
  EXPECT_TRUE(file.has("string"));
  EXPECT_FALSE(file.has("other"));
  EXPECT_THAT(file.integers("integers"), ElementsAre(-1, 2));
  EXPECT_ERROR(file.integer("number"), "number is not an integer");
  EXPECT_ERROR(file.number("string"), "string is not a number");
  EXPECT_ERROR(file.string("strings"), "strings is not a string");
  EXPECT_ERROR(file.integers("numbers"), "numbers is not a list of integers");
  EXPECT_ERROR(file.numbers("number"), "number is not a list of numbers");
}

TEST(Gguf, NamesWhatIsWrongInTheMetadata) {
  EXPECT_ERROR(parse("GGUF\1\0\0\0\0\0\0\0"s), "version 1, expected 2 or 3");
  EXPECT_ERROR(parse("GGUF\0\0\0\3\0\0\0\0"s), "big-endian");
  EXPECT_ERROR(parse(gguf_header(123, 0)), "cut off: the list of tensors");  // It begins much like safetensors.
  EXPECT_ERROR(parse(gguf_header(1ULL << 60, 0)), "the number of tensors");
  EXPECT_ERROR(parse(gguf_header(0, 1ULL << 60)), "the number of keys");
  EXPECT_ERROR(parse(gguf_with_value(13)), R"(key "k" has the unknown type 13)");
  EXPECT_ERROR(parse(gguf_with_value(9, 9)), "list of lists");
  EXPECT_ERROR(parse(gguf_with_value(8, ~0ULL)), "cut off");
  EXPECT_ERROR(parse(gguf_with_value(9, 8, 1ULL << 61)), "cut off");
  EXPECT_ERROR(parse(gguf_with_value(9, 0, 17ULL << 20) + std::string(17 << 20, 'x')), "more than the limit");
  const std::string key = gguf_with_value(4, 1).substr(gguf_header(0, 1).size());
  EXPECT_ERROR(parse(gguf_header(0, 2) + key + key), R"(key "k" appears twice)");
}

TEST(Gguf, NamesWhatIsWrongWithATensor) {
  const auto with_tensor = [](StoredTensor tensor) { return gguf_file({}, {{"a", std::move(tensor)}}); };
  EXPECT_ERROR(parse(with_tensor({ElementType{15}, {256}})), R"(tensor "a" has the type Q8_K)");
  EXPECT_ERROR(parse(with_tensor({ElementType{200}, {256}})), "has the type 200");
  EXPECT_ERROR(parse(with_tensor({f32, {4}})), R"(cut off: tensor "a" needs 16 bytes)");
  EXPECT_ERROR(parse(with_tensor({f32, {1, 1, 1, 1, 1}})), "rank is 5");
  EXPECT_ERROR(parse(with_tensor({f32, {1LL << 32, 1LL << 32}})), "impossible shape");
  EXPECT_ERROR(parse(with_tensor({q4_k, {256, 32}})), "Q4_K needs a multiple of 256");
  EXPECT_ERROR(parse(gguf_file({{"general.alignment", 24}}, float_tensors())), "expected a power of two");
  StoredTensor too_long = tensor_of(f32, {8});
  too_long.shape = {9};
  EXPECT_ERROR(parse(gguf_file({}, {{"a", too_long}, {"b", tensor_of(f32, {8})}})), R"("b" overlaps)");
}

class SplitGguf : public Folder {
 protected:
  std::filesystem::path part(int number) const { return folder / fmt::format("m-0000{}-of-00003.gguf", number); }

  void write_part(int number, const NamedTensors& tensors, Metadata metadata = {}) const {
    metadata.insert({{"split.no", number - 1}, {"split.count", 3}, {"split.tensors.count", 3}});
    write_file_atomically(part(number), gguf_file(metadata, tensors));
  }

  void SetUp() override {
    write_part(1, {}, {{"general.name", "m"}});
    write_part(2, {{"conv", all.at("conv")}, {"scalar", all.at("scalar")}});
    write_part(3, {{"matrix", all.at("matrix")}});
  }

  const NamedTensors all = float_tensors();
};

TEST_F(SplitGguf, OpensFromAnyPartAndThroughLinks) {
  std::filesystem::rename(part(2), folder / "blob");
  std::filesystem::create_symlink("blob", part(2));
  for (const int number : {1, 2, 3}) {
    const ModelFile file = open_model_file(part(number));
    EXPECT_EQ(file.string("general.name"), "m");
    expect_tensors(file, all);
  }
  EXPECT_ERROR(open_model_file(folder / "blob"), "must end in -00002-of-00003.gguf");
}

TEST_F(SplitGguf, NamesWhatIsWrong) {
  write_part(3, {});
  EXPECT_ERROR(open_model_file(part(1)), "hold 2 tensors, expected 3");
  write_part(3, all);
  EXPECT_ERROR(open_model_file(part(1)), "appears twice");
  write_part(3, {}, {{"split.no", 1}});
  EXPECT_ERROR(open_model_file(part(1)), "are 1 and 3, expected 2 and 3");
  std::filesystem::remove(part(3));
  EXPECT_ERROR(open_model_file(part(1)), "m-00003-of-00003.gguf");
}

TEST(ModelFile, NamesOtherKindsOfFile) {
  EXPECT_ERROR(parse(""), "is empty");
  EXPECT_ERROR(parse("version https://git-lfs.github.com/spec/v1\n"), "Git LFS pointer");
  EXPECT_ERROR(parse("PK\3\4\0\0\10\10\0\0"s), "zip archive");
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
  Metadata unpadded = every_kind_of_value();  // So that any cut loses something.
  unpadded["general.alignment"] = 2;
  for (const std::string& whole : {gguf_file(unpadded, float_tensors()), safetensors_file(float_tensors()),
                                   whisper_file(float_tensors()), whisper_cpp_silero_file(float_tensors())}) {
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
