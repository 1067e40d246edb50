#include "asr/parakeet/models.h"
#include "ops/cpu/cpu_ops.h"
#include "quantize/quantization.h"
#include "support/numbers.h"

namespace myna::test {
namespace {

namespace fs = std::filesystem;

class ParakeetConversion : public testing::Test {
 protected:
  ParakeetConversion() { write_tiny_parakeet(folder.path()); }

  fs::path convert(const fs::path& source, std::string_view mix, const std::string& name) const {
    quantize_model(open_source_model(source), folder / name, {.mix = &find_mix(mix), .threads = 1});
    return folder / name;
  }

  std::vector<float> logits_of(const fs::path& path, Precision precision) const {
    std::mt19937 random(5);
    const std::vector<float> samples = random_floats(random, 3 * kSpeechRate, 0.1F);
    const Parakeet model(*ops, ParakeetCheckpoint(path), precision);
    const Tensor encoded = model.encode(*ops, std::array{std::span(samples)});
    return ops->download(logits_along(*ops, model, encoded, recorded("parakeet.json")["tiny"]));
  }

  std::unique_ptr<Ops> ops = make_cpu_ops({.threads = 1});
  TemporaryFolder folder;
};

TEST_F(ParakeetConversion, KeepsTheModelFromFormatToFormat) {
  const std::vector<float> original = logits_of(folder.path(), Precision::f32);
  fs::path path = folder.path();
  for (const char* name : {"first.bin", "second.gguf", "third.bin"}) {
    path = convert(path, "F32", name);
    EXPECT_LT(largest_error(logits_of(path, Precision::f32), original), 1e-5) << name;
    EXPECT_EQ(ParakeetCheckpoint(path).pieces, ParakeetCheckpoint(folder.path()).pieces) << name;
  }
}

TEST_F(ParakeetConversion, RoundsTheMatricesThatWhisperCppRounds) {
  const std::vector<float> original = logits_of(folder.path(), Precision::f32);
  for (const char* name : {"rounded.bin", "rounded.gguf"}) {
    const fs::path path = convert(folder.path(), "Q8_0", name);
    EXPECT_LT(relative_error(logits_of(path, Precision::int8), original), 0.05) << name;
    const ModelFile file = open_model_file(path);
    const auto expect_tensor = [&](const char* tensor, ElementType type, const std::vector<std::int64_t>& shape) {
      EXPECT_EQ(file.tensors.at(tensor).type, type) << tensor;
      EXPECT_EQ(file.tensors.at(tensor).shape, shape) << tensor;
    };
    expect_tensor("decoder.prediction.dec_rnn.lstm.weight_hh_l1", ElementType::q8_0, {128, 32});
    expect_tensor("decoder.prediction.dec_rnn.lstm.bias_h_l1", ElementType::f32, {128});
    expect_tensor("encoder.layers.0.conv.pointwise_conv1.weight", ElementType::q8_0, {128, 64});
    expect_tensor("encoder.layers.0.conv.depthwise_conv.weight", ElementType::f32, {64, 9});
    expect_tensor("encoder.layers.0.self_attn.pos_bias_u", ElementType::f32, {2, 32});
    expect_tensor("encoder.pre_encode.conv.3.weight", ElementType::f32, {8, 8, 1, 1});
    expect_tensor("encoder.pre_encode.conv.3.bias", ElementType::f32, {1, 8, 1, 1});
  }
}

TEST_F(ParakeetConversion, RefusesCalibration) {
  const QuantizeOptions options{.calibration = {.read_data = [] { return CalibrationData(); }}};
  EXPECT_ERROR(quantize_model(open_source_model(folder.path()), folder / "out.gguf", options),
               "only without calibration");
}

}  // namespace
}  // namespace myna::test
