#include <fmt/format.h>

#include "tts/qwen/codec/codec.h"

#include "ops/cpu/cpu_ops.h"
#include "recorded_models.h"
#include "support/files.h"
#include "support/numbers.h"
#include "support/test_ops.h"

namespace myna::test {
namespace {

constexpr std::size_t kFrameSamples = 1920;
constexpr std::size_t kFrameCodes = 16;

std::vector<float> decode(const CodecDecoder& decoder, std::span<const int> codes, std::size_t chunk_frames) {
  CodecStream stream(one_thread(), decoder);
  std::vector<float> samples;
  for (std::size_t first = 0; first < codes.size(); first += chunk_frames * kFrameCodes) {
    const auto chunk = codes.subspan(first, std::min(chunk_frames * kFrameCodes, codes.size() - first));
    stream.decode(one_thread(), chunk, samples);
    EXPECT_EQ(samples.size(), (first + chunk.size()) / kFrameCodes * kFrameSamples);
  }
  return samples;
}

std::vector<float> recorded_part(const QwenRecord& record, Precision precision) {
  const std::vector<float> all =
      decode(load_codec_decoder(one_thread(), record.codec_path, precision), record.codes, 1000);
  std::vector<float> part;
  for (std::size_t i = 0; i < all.size(); i += record.stride) part.push_back(all[i]);
  return part;
}

TEST(OfficialQwen, DecodedSamples) {
  const QwenRecord& record = official_qwen();
  const double error = largest_error(recorded_part(record, Precision::f32), record.samples);
  RecordProperty("largest_error", fmt::to_string(error));
  EXPECT_LT(error, 1e-4);
}

TEST(OfficialQwen, DecodedSamplesInTheDefaultPrecision) {
  const QwenRecord& record = official_qwen();
  const double decibels = -20 * std::log10(relative_error(recorded_part(record, Precision::int8), record.samples));
  RecordProperty("decibels", fmt::to_string(decibels));
  EXPECT_GT(decibels, 35);
}

TEST(OfficialQwen, EncodedClips) {
  const QwenRecord& record = official_qwen();
  const CodecEncoder encoder = load_codec_encoder(one_thread(), record.codec_path);
  ASSERT_FALSE(record.clip_codes.empty());
  for (const auto& [samples, codes] : record.clip_codes)
    EXPECT_EQ(encoder.encode(one_thread(), qwen_clip(samples)), codes) << samples << " samples";
}

class QwenCodecStream : public testing::TestWithParam<Precision> {
 protected:
  std::span<const int> codes_ = tiny_qwen().codes;
  CodecDecoder decoder_ = load_codec_decoder(one_thread(), tiny_qwen().codec_path, GetParam());
  std::vector<float> whole_ = decode(decoder_, codes_, 1000);
  // A GPU rounds activations to F16, and the order of its sums depends on the number of rows.
  double tolerance_ = testing_gpu() && GetParam() != Precision::f32 ? 5e-3 : 1e-4;
};

TEST_P(QwenCodecStream, AnyChunksGiveTheSamplesOfOnePass) {
  for (const std::size_t frames : {1, 7, 100})
    EXPECT_LT(largest_error(decode(decoder_, codes_, frames), whole_), tolerance_) << frames;
}

TEST_P(QwenCodecStream, AnyNumberOfThreadsGivesTheSameSamples) {
  const auto decoded_on = [this](int threads) {
    const auto ops = make_cpu_ops({.threads = threads});
    std::vector<float> samples;
    CodecStream(*ops, load_codec_decoder(*ops, tiny_qwen().codec_path, GetParam())).decode(*ops, codes_, samples);
    return samples;
  };
  const std::vector<float> expected = decoded_on(1);
  for (const int threads : {7, 64}) EXPECT_EQ(largest_error(decoded_on(threads), expected), 0) << threads;
}

TEST_P(QwenCodecStream, SkippingLeavesTheStateOfDecodingAndCopiesGoTheirOwnWays) {
  for (const std::size_t frames : {0, 1, 9, 11, 12, 45}) {
    CodecStream stream(one_thread(), decoder_);
    stream.skip(one_thread(), codes_.first(frames * kFrameCodes));
    CodecStream copy = stream;
    for (CodecStream* each : {&stream, &copy}) {
      std::vector<float> samples;
      each->decode(one_thread(), codes_.subspan(frames * kFrameCodes, 20 * kFrameCodes), samples);
      EXPECT_LT(largest_error(samples, std::span(whole_).subspan(frames * kFrameSamples, 20 * kFrameSamples)),
                tolerance_)
          << frames;
    }
  }
}

TEST_P(QwenCodecStream, RefusesBadCodesAndGoesOn) {
  CodecStream stream(one_thread(), decoder_);
  std::vector<float> samples;
  for (const int code : {-1, 64}) {
    std::vector<int> frames(2 * kFrameCodes);
    frames.back() = code;
    EXPECT_ERROR(stream.decode(one_thread(), frames, samples), std::to_string(code));
    EXPECT_ERROR(stream.skip(one_thread(), frames), std::to_string(code));
  }
  EXPECT_THROW(stream.decode(one_thread(), codes_.first(kFrameCodes + 1), samples), Error);
  stream.decode(one_thread(), {}, samples);
  stream.decode(one_thread(), codes_.first(kFrameCodes), samples);
  EXPECT_LT(largest_error(samples, std::span(whole_).first(kFrameSamples)), tolerance_);
}

INSTANTIATE_TEST_SUITE_P(In, QwenCodecStream, testing::Values(Precision::f32, Precision::int16),
                         [](const auto& test) { return test.param == Precision::f32 ? "f32" : "int16"; });

TEST(QwenCodec, ClampsLoudSamples) {
  const TemporaryFolder folder;
  write_tiny_qwen(folder.path(), "base", {{"decoder.6.conv.weight", 0}, {"decoder.6.conv.bias", -1.5}});
  const CodecDecoder decoder = load_codec_decoder(one_thread(), folder / "speech_tokenizer", Precision::f32);
  EXPECT_THAT(decode(decoder, std::vector<int>(kFrameCodes), 1), testing::Each(-1));
}

TEST(QwenCodec, DamagedWeightsAreAnErrorAndNotSilence) {
  const TemporaryFolder folder;
  write_tiny_qwen(folder.path(), "base", {{"decoder.5.alpha", 1000}});  // A logarithm.
  for (const Precision precision : {Precision::f32, Precision::int16}) {
    const CodecDecoder decoder = load_codec_decoder(one_thread(), folder / "speech_tokenizer", precision);
    EXPECT_ERROR(decode(decoder, std::vector<int>(kFrameCodes), 1), "weights are damaged");
  }
}

TEST(QwenCodec, EncoderTakesNothingButNotTooMuchOrNan) {
  const CodecEncoder encoder = load_codec_encoder(one_thread(), tiny_qwen().codec_path);
  EXPECT_THAT(encoder.encode(one_thread(), {}), testing::IsEmpty());
  EXPECT_ERROR(encoder.encode(one_thread(), std::vector{0.0F, std::nanf("")}), "not a finite number");
  EXPECT_ERROR(encoder.encode(one_thread(), std::vector<float>(CodecEncoder::kMaxFrames * kFrameSamples + 1)),
               "at most 7500");
}

}  // namespace
}  // namespace myna::test
