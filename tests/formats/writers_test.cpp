#include <sys/resource.h>

#include <csignal>
#include <limits>

#include "formats/byte_reader.h"
#include "formats/byte_writer.h"
#include "formats/gguf_parts.h"
#include "formats/importance_matrix.h"
#include "formats/source_tensor.h"
#include "formats/tensor_file_writer.h"
#include "support/files.h"
#include "support/numbers.h"
#include "support/overwriting.h"

namespace myna::test {
namespace {

namespace fs = std::filesystem;
using ::testing::ElementsAre;

std::string contents(const fs::path& path) { return read_file(path, 1 << 24); }

class Writers : public ::testing::Test {
 protected:
  std::ptrdiff_t file_count() const { return std::distance(fs::directory_iterator(folder.path()), {}); }

  // Tensors of random types and shapes, written in pieces of random sizes. Returns their bytes.
  std::map<std::string, std::string> write_random(const fs::path& path, int count) {
    std::vector<TensorHeader> headers;
    std::map<std::string, std::string> tensors;
    std::string values;
    for (int i = count; i > 0; --i) {
      const ElementType type = std::array{ElementType::f16, ElementType::q5_1, ElementType::q3_k}[i % 3];
      headers.push_back({fmt::format("t{}", i), type, {random_int(random, 1, 5), traits(type).block_length}});
      std::string& bytes = tensors[headers.back().name];
      while (std::ssize(bytes) < headers.back().bytes()) bytes += static_cast<char>(random());
      values += bytes;
    }
    const FileLayout layout = gguf_layout(metadata, headers);
    TensorFileWriter file(path, layout);
    for (auto rest = std::as_bytes(std::span(values)); !rest.empty();) {
      const std::size_t size = std::min<std::size_t>(rest.size(), random_int(random, 1, 300));
      file.write(rest.first(size));
      rest = rest.subspan(size);
    }
    file.commit();
    EXPECT_EQ(fs::file_size(path), layout.size());
    return tensors;
  }

  const GgufMetadata metadata{{"u8", {GgufType::u8, std::int64_t{255}}},
                              {"i8", {GgufType::i8, std::int64_t{-128}}},
                              {"u16", {GgufType::u16, std::int64_t{65535}}},
                              {"i16", {GgufType::i16, std::int64_t{-2}}},
                              {"u32", GgufValue::count(4'000'000'000)},
                              {"u64", {GgufType::u64, std::int64_t{-1}}},
                              {"i64", {GgufType::i64, std::int64_t{1} << 40}},
                              {"f32", GgufValue::number(0.1F)},
                              {"f64", {GgufType::f64, 0.1}},
                              {"flag", GgufValue::flag(true)},
                              {"format", GgufValue::text("its own")},
                              {"flags", {GgufType::boolean, std::vector<std::int64_t>{1, 0}}},
                              {"integers", GgufValue::integers({-1, 2})},
                              {"none", GgufValue::numbers({})},
                              {"texts", GgufValue::texts({"", "é"})}};
  std::mt19937 random{1};
  TemporaryFolder folder;
};

TEST_F(Writers, GgufComesBackWithItsExactTypes) {
  for (int count = 0; count < 12; ++count) {
    const auto tensors = write_random(folder / "model.gguf", count);
    const ModelFile file = open_model_file(folder / "model.gguf");
    EXPECT_TRUE(read_gguf_metadata(file) == metadata);
    ASSERT_EQ(file.tensors.size(), count);
    for (const auto& [name, bytes] : tensors) EXPECT_EQ(as_text(file.tensors.at(name).bytes), bytes);
  }
  EXPECT_EQ(file_count(), 1);
}

TEST_F(Writers, GgufRefusesWhatLlamaCppWould) {
  EXPECT_ERROR(gguf_layout({{"count", GgufValue::count(-1)}}, {}), "\"count\" is -1");
  EXPECT_ERROR(gguf_layout({{"", GgufValue::count(1)}}, {}), "without a name");
  EXPECT_ERROR(gguf_layout({}, std::array{TensorHeader{std::string(64, 'a')}}), "up to 63 bytes");
  EXPECT_ERROR(whisper_cpp_file_type(ElementType::iq4_nl), "cannot hold IQ4_NL");
}

TEST_F(Writers, AnUnfinishedFileLeavesTheOldOne) {
  write_file_atomically(folder / "model.gguf", "old");
  {
    TensorFileWriter file(folder / "model.gguf", gguf_layout({}, std::array{TensorHeader{"t", ElementType::f32, {2}}}));
    file.write(std::array<std::byte, 4>());
    EXPECT_ERROR(file.commit(), "fewer values");
  }
  EXPECT_EQ(contents(folder / "model.gguf"), "old");
  EXPECT_EQ(file_count(), 1);
}

TEST_F(Writers, AFullDiskIsAnErrorAndLeavesNothing) {
  EXPECT_ERROR(write_random("/dev/full", 3), "No space left on device");

  rlimit usual{};
  getrlimit(RLIMIT_FSIZE, &usual);
  const rlimit small{1000, usual.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &small);
  EXPECT_ERROR(write_random(folder / "model.gguf", 30), "File too large");
  EXPECT_ERROR(AtomicFile(folder / "unsized", 0).write(std::string(2000, 'a')), "File too large");
  setrlimit(RLIMIT_FSIZE, &usual);
  std::signal(SIGXFSZ, handler);
  EXPECT_EQ(file_count(), 0);
}

TEST_F(Writers, MergingUndoesSplittingWithinTheLimits) {
  write_random(folder / "whole.gguf", 25);
  for (int round = 0; round < 8; ++round) {
    const PartLimits limits{.bytes = random_int(random, 800, 3000), .tensors = random_int(random, 2, 12)};
    const auto parts = split_gguf(folder / "whole.gguf", folder / std::to_string(round), limits);
    for (const fs::path& part : parts) {
      const std::string bytes = contents(part);
      EXPECT_LE(std::ssize(bytes), limits.bytes);
      EXPECT_LE(std::ssize(parse_model_file(std::as_bytes(std::span(bytes)), "part").tensors), limits.tensors);
    }
    merge_gguf(parts.back(), folder / "merged.gguf");
    EXPECT_EQ(contents(folder / "merged.gguf"), contents(folder / "whole.gguf"));
  }
}

TEST_F(Writers, AnAbandonedSplitLeavesNoPart) {
  write_random(folder / "whole.gguf", 9);
  const auto give_up = [](double fraction) { require(fraction < 0.9, "given up"); };
  EXPECT_ERROR(split_gguf(folder / "whole.gguf", folder / "part", {.tensors = 2}, give_up), "given up");
  EXPECT_EQ(file_count(), 1);
}

TEST_F(Writers, ASplitFailsIfItsSourceIsOverwrittenMidway) {
  const fs::path whole = folder / "whole.gguf";
  for (const auto overwrite : {truncate_file, rewrite_in_place}) {
    write_random(whole, 9);
    make_old(whole);
    EXPECT_ERROR(split_gguf(whole, folder / "part", {.tensors = 2}, [&](double) { overwrite(whole); }),
                 "whole.gguf was overwritten");
    EXPECT_EQ(file_count(), 1);
  }
}

TEST_F(Writers, ImportancesSurviveBothFormats) {
  const ImportanceMatrix matrix{.entries = {{"dense", {{2, 4}, {2}}}, {"experts", {{3, 6, 0, 0}, {3, 0}}}},
                                .datasets = {"book.txt"},
                                .chunk_count = 4,
                                .chunk_size = 512};
  for (const ImportanceFormat format : {ImportanceFormat::gguf, ImportanceFormat::dat}) {
    write_importance_matrix(matrix, folder / "imatrix.dat", format);
    const ImportanceMatrix read = read_importance_matrix(folder / "imatrix.dat");
    EXPECT_THAT(read.entries.at("dense").mean_squares(), ElementsAre(1, 2));
    EXPECT_THAT(read.entries.at("experts").mean_squares(), ElementsAre(1, 2, 1, 1));
    EXPECT_EQ(read.datasets, matrix.datasets);
    EXPECT_EQ(read.chunk_count, 4);
    EXPECT_EQ(read.chunk_size, format == ImportanceFormat::gguf ? 512 : 0);
  }
}

TEST_F(Writers, TheOldestImportancesAreReadAndDamagedOnesRefused) {
  const auto read = [&](float value, std::size_t cut = 0) {
    ByteWriter file;
    file.number<int>(1);
    file.text<int>("weight");
    file.number<int>(0);  // Calls.
    file.number<int>(1);
    file.number<float>(value);
    write_file_atomically(folder / "old.dat", file.bytes.substr(0, file.bytes.size() - cut));
    return read_importance_matrix(folder / "old.dat").entries.at("weight").mean_squares();
  };
  EXPECT_THAT(read(5), ElementsAre(5));
  EXPECT_ERROR(read(-1), "negative or not finite");
  EXPECT_ERROR(read(std::numeric_limits<float>::quiet_NaN()), "negative or not finite");
  for (std::size_t cut = 1; cut <= 26; ++cut) EXPECT_ERROR(read(5, cut), "cut off");
  write_random(folder / "model.gguf", 2);
  EXPECT_ERROR(read_importance_matrix(folder / "model.gguf"), "is not an importance matrix");
}

TEST(SourceTensor, IsRearrangedAsItIsRead) {
  const std::vector<float> values{1, 2, 3, 4, 5, 6};
  const SourceTensor matrix = stored_source("m", stored_floats(values, {2, 3}));
  const SourceTensor turned = transposed_source("m", stored_floats(values, {2, 3}));
  const auto next = [](int index) { return (index + 1) % 3; };
  EXPECT_THAT(turned.values(), ElementsAre(1, 4, 2, 5, 3, 6));
  EXPECT_THAT(moved_outputs(turned, next).values(), ElementsAre(3, 6, 1, 4, 2, 5));
  EXPECT_THAT(moved_columns(matrix, next).values(), ElementsAre(3, 1, 2, 6, 4, 5));
  EXPECT_THAT(product(matrix, turned).values(), ElementsAre(14, 32, 32, 77));
  EXPECT_THAT(stacked({matrix, sum(matrix, matrix)}).values(), ElementsAre(1, 2, 3, 4, 5, 6, 2, 4, 6, 8, 10, 12));
}

}  // namespace
}  // namespace myna::test
