#include <algorithm>
#include <cmath>
#include <numbers>

#include "models.h"
#include "support/numbers.h"
#include "support/test_ops.h"
#include "tts/kokoro/phrase_job.h"
#include "tts/kokoro/voices.h"

namespace myna::test {
namespace {

using kokoro::kFrameSamples;
using nlohmann::json;

kokoro::Noise recorded_noise(double spread) {
  return [spread](std::span<float> values) {
    std::ranges::copy(formula_values("noise", 0, spread, values.size()), values.begin());
  };
}

// As the recording script makes it.
std::vector<float> spectrogram(std::span<const float> samples) {
  const std::vector<int> edges = kokoro_record()["band_edges"];
  std::vector<double> cosines(kFrameSamples), sines(kFrameSamples), frame(kFrameSamples);
  for (int i = 0; i < kFrameSamples; ++i) {
    cosines[i] = std::cos(2 * std::numbers::pi * i / kFrameSamples);
    sines[i] = std::sin(2 * std::numbers::pi * i / kFrameSamples);
  }
  std::vector<float> levels;
  for (std::size_t first = kFrameSamples; first < samples.size(); first += kFrameSamples) {
    for (int i = 0; i < kFrameSamples; ++i) frame[i] = samples[first + i] * (1 - cosines[i]) / 2;
    for (std::size_t band = 0; band + 1 < edges.size(); ++band) {
      double power = 1e-3;
      for (int bin = edges[band]; bin < edges[band + 1]; ++bin) {
        double real = 0, imaginary = 0;
        for (int i = 0; i < kFrameSamples; ++i) {
          real += frame[i] * cosines[bin * i % kFrameSamples];
          imaginary += frame[i] * sines[bin * i % kFrameSamples];
        }
        power += real * real + imaginary * imaginary;
      }
      levels.push_back(static_cast<float>(10 * std::log10(power)));
    }
  }
  return levels;
}

class KokoroNetwork : public testing::Test {
 protected:
  kokoro::Network load_tiny(Precision precision, const json& recipes = kokoro_record()["tiny"]["tensors"]) {
    const std::string bytes = tiny_kokoro_file(recipes);
    return kokoro::load_network(*ops_, parse_model_file(std::as_bytes(std::span(bytes)), "tiny.onnx"), precision);
  }

  kokoro::PhraseJob start(const kokoro::Network& network, const json& run, std::span<const float> style) {
    kokoro::PhraseJob job(*ops_, network, run["ids"], style, run["speed"], recorded_noise(run["noise"]));
    EXPECT_EQ(job.durations(), run["durations"].get<std::vector<int>>());
    return job;
  }

  static std::vector<float> finish(kokoro::PhraseJob job) {
    std::vector<float> samples;
    while (job.step(samples)) continue;
    return samples;
  }

  std::vector<float> speak_tiny(const kokoro::Network& network) {
    return finish(start(network, tiny_, formula_values("style", 0, 1, kokoro::kVoiceStyleWidth)));
  }

  double tiny_error(Precision precision) {
    const std::vector<float> samples = speak_tiny(load_tiny(precision));
    const std::size_t stride = kokoro_record()["stride"];
    std::vector<float> picked;
    for (std::size_t i = stride; i < samples.size(); i += stride) picked.push_back(samples[i]);
    const std::vector<float> expected = tiny_["samples"];
    EXPECT_EQ(picked.size(), expected.size());

    // Rounding can move a phase across its cut, which changes a few hundred samples. So stretches are judged apart.
    constexpr std::size_t kStretch = 20;
    std::vector<double> errors;
    for (std::size_t at = 0; at + kStretch <= std::min(picked.size(), expected.size()); at += kStretch)
      errors.push_back(
          relative_error(std::span(picked).subspan(at, kStretch), std::span(expected).subspan(at, kStretch)));
    std::ranges::sort(errors);
    const double error = errors.at(errors.size() * 2 / 3);
    std::cout << "relative error: " << error << '\n';
    return error;
  }

  // The excitation's phase is a long sum of the pitch, so rounding shifts the waveform, but not its spectrogram.
  void expect_trained_runs(Precision precision, double most_decibels) {
    const kokoro::Network network = kokoro::load_network(*ops_, open_model_file(trained_kokoro()), precision);
    for (const json& run : kokoro_record()["trained"]) {
      const std::vector<float> styles = kokoro::read_blend({{{trained_kokoro_voice(run["voice"])}}});
      const std::size_t row = run["ids"].size() - 3;
      kokoro::PhraseJob job =
          start(network, run, std::span(styles).subspan(row * kokoro::kVoiceStyleWidth, kokoro::kVoiceStyleWidth));
      if (!run.contains("spectrogram")) continue;
      const std::vector<float> levels = spectrogram(finish(std::move(job)));
      ASSERT_EQ(levels.size(), run["spectrogram"].size() * run["spectrogram"][0].size());
      double squares = 0;
      for (auto level = levels.begin(); const json& frame : run["spectrogram"]) {
        for (const double expected : frame) squares += std::pow(*level++ - expected, 2);
      }
      const double decibels = std::sqrt(squares / levels.size());
      std::cout << "root mean square error: " << decibels << " dB\n";
      EXPECT_LT(decibels, most_decibels);
    }
  }

  const json& tiny_ = kokoro_record()["tiny"];
  std::unique_ptr<Ops> ops_ = make_test_ops();
};

TEST_F(KokoroNetwork, TinyMatchesOnnxRuntime) { EXPECT_LT(tiny_error(Precision::f32), 4e-3); }

TEST_F(KokoroNetwork, TinyStaysCloseInTheDevicesOwnPrecision) {
  EXPECT_LT(tiny_error(testing_gpu() ? Precision::f16 : Precision::int16), 0.2);
}

TEST_F(KokoroNetwork, TrainedMatchesOnnxRuntime) {
  SKIP_WITHOUT(trained_kokoro());
  SKIP_WITHOUT(trained_kokoro_voice("af_heart"));
  expect_trained_runs(Precision::f32, 0.3);
  expect_trained_runs(testing_gpu() ? Precision::f16 : Precision::int16, 0.5);
}

TEST_F(KokoroNetwork, DamageIsAnErrorAndNotNoise) {
  const auto speak_changed = [&](const char* name, double centre) {
    json recipes = tiny_["tensors"];
    recipes[name][0] = centre;
    const kokoro::Network network = load_tiny(Precision::f32, recipes);
    finish({*ops_, network, std::vector(200, 5), formula_values("style", 0, 1, 256), 1, recorded_noise(1)});
  };
  EXPECT_ERROR(speak_changed("encoder.predictor.duration_proj.linear_layer.bias", std::nan("")),
               "a duration is not a number");
  EXPECT_ERROR(speak_changed("encoder.predictor.duration_proj.linear_layer.bias", 100), "would last 250 s");
  json recipes = tiny_["tensors"];
  recipes["decoder.decoder.generator.ups.0.bias"][0] = std::nan("");
  EXPECT_ERROR(speak_tiny(load_tiny(Precision::f32, recipes)), "a sample is not a number");
}

TEST_F(KokoroNetwork, RefusesOtherTensors) {
  const auto load_patched = [&](const json& patch) {
    json recipes = tiny_["tensors"];
    recipes.merge_patch(patch);
    load_tiny(Precision::f32, recipes);
  };
  EXPECT_ERROR(load_patched({{"encoder.bert_encoder.weight", nullptr}}), "is a quantized Kokoro");
  EXPECT_ERROR(load_patched({{"encoder.bert_encoder.bias", {0, 1, 30}}}), "width is 30");
  EXPECT_ERROR(load_patched({{"decoder.decoder.generator.conv_post.weight", {0, 1, 22, 8, 5}}}), "expected [22, 8, 7]");
  EXPECT_ERROR(load_patched({{"decoder.decoder.decode.4.conv1.bias", {0, 1, 8}}}), "has no place");
}

}  // namespace
}  // namespace myna::test
