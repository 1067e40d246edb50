#include "dsp/mel_spectrogram.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>
#include <vector>

namespace myna {
namespace {

// Slaney's scale is linear up to 1 kHz, which is 15 mels, and then grows by a factor of 6.4 every 27.
double to_mels(double hertz) {
  return hertz < 1000 ? hertz * 15 / 1000 : 15 + 27 * std::log(hertz / 1000) / std::log(6.4);
}
double to_hertz(double mels) { return mels < 15 ? mels * 1000 / 15 : 1000 * std::pow(6.4, (mels - 15) / 27); }

int bin_count(const MelShape& shape) { return shape.fft_size / 2 + 1; }

double hann_weight(const MelShape& shape, int index) {
  return (1 - std::cos(2 * std::numbers::pi * index / (shape.symmetric ? shape.window - 1 : shape.window))) / 2;
}

Linear exact_layer(Ops& ops, std::span<const float> values, int inputs) {
  const StoredTensor matrix = stored_floats(values, {std::ssize(values) / inputs, inputs});
  return {ops.pack({.parts = {&matrix, 1}, .precision = Precision::f32})};
}

// Kaldi subtracts a frame's mean, and then 0.97 of each sample from the next and from the first itself. Both steps are
// linear, so their transposes, applied to a wave in the opposite order, make the wave do them.
void absorb_kaldi_preparation(std::span<double> wave) {
  constexpr double kPreEmphasis = 0.97;
  wave.front() *= 1 - kPreEmphasis;
  for (std::size_t i = 0; i + 1 < wave.size(); ++i) wave[i] -= kPreEmphasis * wave[i + 1];
  const double mean = std::reduce(wave.begin(), wave.end()) / static_cast<double>(wave.size());
  for (double& value : wave) value -= mean;
}

// A windowed cosine for each bin, then a windowed sine for each.
std::vector<float> fourier_basis(const MelShape& shape) {
  std::vector<double> cosines(shape.fft_size);
  std::vector<double> sines(shape.fft_size);
  for (int i = 0; i < shape.fft_size; ++i) {
    cosines[i] = std::cos(2 * std::numbers::pi * i / shape.fft_size);
    sines[i] = std::sin(2 * std::numbers::pi * i / shape.fft_size);
  }
  std::vector<double> window(shape.window);
  constexpr double kPoveyPower = 0.85;
  const bool is_kaldi = shape.recipe == MelRecipe::kaldi;
  for (int i = 0; i < shape.window; ++i) window[i] = std::pow(hann_weight(shape, i), is_kaldi ? kPoveyPower : 1);
  std::vector<float> basis;
  std::vector<double> row(shape.window);
  for (const auto* wave : {&cosines, &sines}) {
    for (int bin = 0; bin < bin_count(shape); ++bin) {
      for (int i = 0; i < shape.window; ++i) row[i] = window[i] * (*wave)[bin * i % shape.fft_size];
      if (is_kaldi) absorb_kaldi_preparation(row);
      for (const double value : row) basis.push_back(static_cast<float>(value));
    }
  }
  return basis;
}

// The triangles are straight in mels, where Slaney's are straight in hertz.
std::vector<float> kaldi_filters(const MelShape& shape) {
  const auto htk_mels = [](double hertz) { return 1127 * std::log1p(hertz / 700); };
  const double lowest = htk_mels(20);
  const double step = (htk_mels(shape.rate / 2.0) - lowest) / (shape.bands + 1);
  std::vector<float> filters;
  for (int band = 0; band < shape.bands; ++band) {
    for (int bin = 0; bin < bin_count(shape); ++bin) {
      const double place = (htk_mels(static_cast<double>(bin) * shape.rate / shape.fft_size) - lowest) / step;
      filters.push_back(static_cast<float>(std::max(0.0, 1 - std::abs(place - (band + 1)))));
    }
  }
  return filters;
}

}  // namespace

std::vector<float> hann_window(const MelShape& shape) {
  std::vector<float> window(shape.window);
  for (int i = 0; i < shape.window; ++i) window[i] = static_cast<float>(hann_weight(shape, i));
  return window;
}

std::vector<float> mel_filters(const MelShape& shape) {
  if (shape.recipe == MelRecipe::kaldi) return kaldi_filters(shape);
  const double step = to_mels(shape.rate / 2.0) / (shape.bands + 1);
  std::vector<float> filters;
  for (int band = 0; band < shape.bands; ++band) {
    const double low = to_hertz(band * step);
    const double peak = to_hertz((band + 1) * step);
    const double high = to_hertz((band + 2) * step);
    for (int bin = 0; bin < bin_count(shape); ++bin) {
      const double hertz = static_cast<double>(bin) * shape.rate / shape.fft_size;
      const double height = std::min((hertz - low) / (peak - low), (high - hertz) / (high - peak));
      filters.push_back(static_cast<float>(std::max(0.0, height) * 2 / (high - low)));
    }
  }
  return filters;
}

MelSpectrogram::MelSpectrogram(Ops& ops, const MelShape& shape)
    : shape_(shape),
      transform_(exact_layer(ops, fourier_basis(shape), shape.window)),
      filters_(exact_layer(ops, mel_filters(shape), bin_count(shape))) {}

Tensor MelSpectrogram::operator()(Ops& ops, std::span<const float> samples, int frames) const {
  const int half = shape_.window / 2;
  std::vector<float> padded((frames - 1) * shape_.hop + shape_.window);
  std::copy_n(samples.begin(), std::min(samples.size(), padded.size() - half), padded.begin() + half);
  for (int i = 1; i <= half && i < std::ssize(samples); ++i) padded[half - i] = samples[i];
  return bands(ops, bin_powers(ops, padded));
}

Tensor MelSpectrogram::bin_powers(Ops& ops, std::span<const float> padded) const {
  return ops.power(ops.conv1d(ops.upload(padded, 1), transform_, {.taps = shape_.window, .stride = shape_.hop}));
}

}  // namespace myna
