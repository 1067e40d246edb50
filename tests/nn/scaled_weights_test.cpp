#include <numeric>
#include <set>

#include "blocks/encode.h"
#include "formats/quantized_checkpoint.h"
#include "formats/source_tensor.h"
#include "nn/weights.h"
#include "support/model_writers.h"
#include "support/random_weights.h"
#include "support/recorded.h"
#include "support/test_ops.h"

namespace myna::test {
namespace {

struct RawTensor {
  std::string name, dtype;
  std::vector<int> shape;
  std::string data;
};

std::string bytes_of(const std::vector<float>& values) {
  return std::string(as_text(std::as_bytes(std::span(values))));
}

std::string raw_safetensors(const std::vector<RawTensor>& tensors) {
  nlohmann::json header;
  std::string data;
  for (const RawTensor& tensor : tensors) {
    header[tensor.name] = {{"dtype", tensor.dtype},
                           {"shape", tensor.shape},
                           {"data_offsets", {data.size(), data.size() + tensor.data.size()}}};
    data += tensor.data;
  }
  return safetensors_file(header.dump(), data);
}

class ScaledWeights : public testing::Test {
 protected:
  ScaleBlock read_config(const nlohmann::json& quantization) {
    write_file_atomically(folder / "config.json", nlohmann::json{{"quantization_config", quantization}}.dump());
    return read_quantization(read_flat_json(folder / "config.json"), "config.json");
  }

  ModelFile open(const std::string& contents, const ScaleBlock& block = {}) {
    write_file_atomically(folder / "model", contents);
    ModelFile file = open_model_file(folder / "model");
    join_scaled_tensors(file, block);
    return file;
  }

  ModelFile open_recorded(const nlohmann::json& record) {
    const auto hex = record["hex"].get<std::string>();
    std::string contents;
    for (std::size_t i = 0; i < hex.size(); i += 2)
      contents += static_cast<char>(std::stoi(hex.substr(i, 2), nullptr, 16));
    return open(contents, read_config(record["quantization_config"]));
  }

  std::vector<float> rows_of(const Matrix& matrix) {
    std::vector<int> ids(matrix->outputs);
    std::iota(ids.begin(), ids.end(), 0);
    return ops->download(ops->look_up(matrix, ops->upload_table(ids)));
  }

  std::unique_ptr<Ops> ops = make_test_ops(2);
  TemporaryFolder folder;
};

TEST_F(ScaledWeights, DecodeAsTheirMakersDo) {
  ASSERT_EQ(recorded("scaled_tensors.json").size(), 13);
  for (const auto& record : recorded("scaled_tensors.json")) {
    const auto name = record["name"].get<std::string>();
    const ModelFile file = open_recorded(record);
    ASSERT_EQ(file.tensors.size(), 1) << name;
    const StoredTensor& tensor = file.tensors.at(record["tensor"]);
    EXPECT_EQ(tensor.shape, record["shape"].get<Weights::Shape>()) << name;
    const std::vector<float> values = stored_source("", tensor).values();
    const double tolerance = name.starts_with("nvfp4") ? 0x1p-8 : 1e-6;  // compressed-tensors gives these in BF16.
    for (std::size_t i = 0; i < values.size(); ++i) {
      const float expected = record["values"][i];
      ASSERT_NEAR(values[i], expected, tolerance * std::abs(expected)) << name << ", value " << i;
    }
  }
}

TEST_F(ScaledWeights, FourBitCodesReachTheBackEndAsTheyAre) {
  std::multiset<ElementType> types;
  for (const auto& record : recorded("scaled_tensors.json")) {
    SCOPED_TRACE(record["name"]);
    ModelFile file = open_recorded(record);
    StoredTensor& tensor = file.tensors.begin()->second;
    types.insert(tensor.type);
    const SourceTensor source = stored_source("", tensor);
    const auto rows = static_cast<int>(source.rows()), columns = static_cast<int>(source.columns());
    tensor.shape = {rows, columns};
    const auto loaded = [&](Precision precision) {
      return rows_of(Weights(*ops, file, precision).matrix(file.tensors.begin()->first, rows, columns));
    };
    EXPECT_EQ(loaded(Precision::f32), source.values());
    if (is_quantized(tensor.type)) {
      EXPECT_LT(relative_error(loaded(Precision::int8), source.values()), 1e-3);
    }
  }
  EXPECT_EQ(types.count(ElementType::mxfp4), 2);
  EXPECT_EQ(types.count(ElementType::scaled_nvfp4), 2);
}

TEST_F(ScaledWeights, Mxfp4IsWrittenBackWithoutLoss) {
  std::mt19937 random(1);
  const std::vector<float> values = decode_values(RandomWeights(random, ElementType::mxfp4, 8, 256).tensor());
  std::vector<float> small = values;  // Blocks whose largest level is low, or zero.
  for (float& value : small) value = std::abs(value) < 0x1p-9F ? value : 0;
  for (const std::vector<float>& row : {values, small}) {
    std::vector<std::byte> bytes(byte_count(ElementType::mxfp4, std::ssize(row)));
    encode_values(ElementType::mxfp4, row, bytes.data());
    EXPECT_EQ(decode_values(StoredTensor{ElementType::mxfp4, {std::ssize(row)}, bytes}), row);
  }
}

// DeepSeek's kv_a_proj has four and a half blocks of rows, and its scales may lie in the next shard.
TEST_F(ScaledWeights, ABlockMayBeShortAndItsScaleInAnotherShard) {
  constexpr int kRows = 130, kColumns = 192;
  constexpr char kOne = 0x38;
  write_file_atomically(
      folder / "a",
      raw_safetensors({{"w.weight", "F8_E4M3", {kRows, kColumns}, std::string(std::size_t{kRows} * kColumns, kOne)}}));
  write_file_atomically(folder / "b", raw_safetensors({{"w.qscale_weight", "F32", {2, 2}, bytes_of({1, 2, 3, 4})}}));
  write_file_atomically(folder / "model.safetensors.index.json",
                        R"({"weight_map": {"w.weight": "a", "w.qscale_weight": "b"}})");
  ModelFile file = open_model_file(folder.path());
  join_scaled_tensors(file);
  const std::vector<float> values = Weights(*ops, file, Precision::f32).floats("w.weight", {kRows, kColumns});
  for (int i = 0; i < kRows * kColumns; ++i) ASSERT_EQ(values[i], 1 + i / kColumns / 128 * 2 + i % kColumns / 128) << i;
}

TEST_F(ScaledWeights, EachExpertOfAGgufHasItsOwnScale) {
  constexpr int kRows = 3, kColumns = 128;
  std::mt19937 random(2);
  const RandomWeights blocks(random, ElementType::nvfp4, 2 * kRows, kColumns);
  // The second pair does not fit the F16 of a block.
  for (const std::vector<float>& scales : {std::vector{3e-5F, 7e-4F}, std::vector{1e-9F, 7e-4F}}) {
    ModelFile file =
        open(gguf_file({}, {{"w.weight", {ElementType::nvfp4, {2, kRows, kColumns}, blocks.tensor().bytes}},
                            {"w.scale", stored_floats(scales, {2})},
                            {"w.input_scale", stored_floats(scales, {2})}}));
    std::vector<float> expected = decode_values(blocks.tensor());
    for (int i = 0; i < std::ssize(expected); ++i) expected[i] *= scales[i / (kRows * kColumns)];
    StoredTensor& tensor = file.tensors.at("w.weight");
    EXPECT_EQ(stored_source("", tensor).values(), expected);
    EXPECT_EQ(is_quantized(tensor.type), scales.front() > 1e-6F);
    tensor.shape = {std::int64_t{2} * kRows, kColumns};
    const Weights weights(*ops, file, Precision::f16);
    EXPECT_LT(relative_error(rows_of(weights.matrix("w.weight", 2 * kRows, kColumns)), expected), 1e-3);
    weights.require_all_used();
  }
}

TEST_F(ScaledWeights, PartsThatDoNotFitAreRefused) {
  const RawTensor fp8{"w.weight", "F8_E4M3", {4, 16}, std::string(64, 1)};
  const RawTensor fp4{"w.weight", "U8", {4, 8}, std::string(32, 1)};
  EXPECT_ERROR(open(raw_safetensors({fp8})), R"(the FP8 tensor "w.weight" lacks its scales)");
  EXPECT_ERROR(open(raw_safetensors({fp8, {"w.weight_scale", "F32", {3}, bytes_of({1, 2, 3})}})),
               "has codes of [4, 16] and scales of [3]");
  EXPECT_ERROR(open(raw_safetensors({fp4, {"w.weight_scale", "F32", {4, 1}, bytes_of({1, 2, 3, 4})}})),
               "which are not FP8, NVFP4 or MXFP4");
  EXPECT_ERROR(open(raw_safetensors({fp4, {"w.weight_scale", "F8_E4M3", {4, 1}, "1234"}})), "lacks its global scale");
}

TEST_F(ScaledWeights, OtherMethodsAreRefusedByName) {
  const auto compressed = [](const nlohmann::json& weights) {
    return nlohmann::json{{"quant_method", "compressed-tensors"}, {"config_groups", {{"any", {{"weights", weights}}}}}};
  };
  EXPECT_ERROR(read_config({{"quant_method", "gptq"}}), R"(is "gptq", expected one of fp8)");
  EXPECT_ERROR(read_config({{"quant_method", "modelopt"}, {"quant_algo", "W4A8_AWQ"}}), R"(is "W4A8_AWQ")");
  EXPECT_ERROR(read_config({{"quant_method", "compressed-tensors"}, {"format", "pack-quantized"}}),
               R"(is "pack-quantized")");
  EXPECT_ERROR(read_config(compressed({{"type", "int"}})), R"(is "int", expected one of float)");
  EXPECT_ERROR(read_config(compressed({{"symmetric", false}})), "asks for zero points");
  EXPECT_ERROR(read_config({{"quant_method", "fp8"}, {"weight_block_size", {0, 128}}}), "is not two positive sizes");
}

}  // namespace
}  // namespace myna::test
