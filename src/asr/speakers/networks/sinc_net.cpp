#include "asr/speakers/networks/sinc_net.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>
#include <vector>

#include "asr/options.h"

namespace myna {
namespace {

constexpr int kBands = 40;  // Each has an even filter and an odd one.
constexpr int kFilterTaps = 251;
constexpr int kFilterStride = 10;
constexpr int kTaps = 5;
constexpr int kPooledRows = 3;

// [2 kBands, kFilterTaps]. Each is the difference of two low-pass filters under a Hamming window, with a peak of 1.
std::vector<float> band_pass_filters(const Weights& bank) {
  constexpr double kLeastHertz = 50;  // Of a band's lower edge, and of its width.
  constexpr double kTurn = 2 * std::numbers::pi;
  const std::vector<float> lows = bank.floats("low_hz_", {kBands}), widths = bank.floats("band_hz_", {kBands});
  bank.ignore("");  // Its other tensors are constants.
  std::vector<float> filters(2 * kBands * kFilterTaps);
  for (int band = 0; band < kBands; ++band) {
    const double low = kLeastHertz + std::abs(lows[band]);
    const double high = std::min(low + kLeastHertz + std::abs(widths[band]), kSpeechRate / 2.0);
    for (int tap = 0; tap < kFilterTaps; ++tap) {
      const int from_centre = tap - kFilterTaps / 2;
      const double phase = kTurn * from_centre / kSpeechRate;  // For each hertz.
      const double weight = (0.54 - 0.46 * std::cos(kTurn * tap / (kFilterTaps - 1))) / (phase * (high - low));
      const double even = from_centre == 0 ? 1 : weight * (std::sin(high * phase) - std::sin(low * phase));
      const double odd = from_centre == 0 ? 0 : weight * (std::cos(low * phase) - std::cos(high * phase));
      filters[band * kFilterTaps + tap] = static_cast<float>(even);
      filters[(kBands + band) * kFilterTaps + tap] = static_cast<float>(odd);
    }
  }
  return filters;
}

Linear read_band_passes(const Weights& model) {
  constexpr std::string_view kExported = "/sincnet/conv1d.0/Concat_2_output_0";  // An ONNX file has them worked out.
  return model.linear_of(model.has(kExported) ? model.floats(kExported, {2 * kBands, kFilterTaps})
                                              : band_pass_filters(model["sincnet.conv1d.0.filterbank"]),
                         kFilterTaps);
}

Buffer read_norm(const Weights& norm, int channels) {
  std::vector<float> both = norm.floats("weight", {channels});
  std::ranges::copy(norm.floats("bias", {channels}), std::back_inserter(both));
  return norm.tensor_of(both, channels);
}

std::vector<float> standardized(std::span<const float> samples, float deviation, float mean) {
  const auto count = static_cast<double>(samples.size());
  const double own_mean = std::reduce(samples.begin(), samples.end(), 0.0) / count;
  const double squares = std::transform_reduce(samples.begin(), samples.end(), 0.0, std::plus(),
                                               [&](float sample) { return (sample - own_mean) * (sample - own_mean); });
  const auto gain = static_cast<float>(deviation / std::sqrt(squares / count + 1e-5));
  std::vector<float> result(samples.size());
  std::ranges::transform(samples, result.begin(),
                         [=](float sample) { return (sample - static_cast<float>(own_mean)) * gain + mean; });
  return result;
}

Tensor max_pool(Ops& ops, Tensor x, Statistic statistic) {
  std::vector<RowRange> ranges(x.rows / kPooledRows);
  for (int i = 0; i < std::ssize(ranges); ++i) ranges[i] = {i * kPooledRows, kPooledRows};
  return ops.pool(x, ranges, statistic);
}

Prologue normalized(Ops& ops, Tensor x, Tensor norm) {
  Prologue prologue = kLeakyRelu;
  prologue.affine = ops.instance_norm(x, norm);
  return prologue;
}

}  // namespace

SincNet::SincNet(const Weights& model)
    : gain_(model.floats("sincnet.wav_norm1d.weight", {1}).front()),
      offset_(model.floats("sincnet.wav_norm1d.bias", {1}).front()),
      band_passes_(read_band_passes(model)),
      convolutions_{model.conv1d("sincnet.conv1d.1", {2 * kBands, kWidth, kTaps}),
                    model.conv1d("sincnet.conv1d.2", {kWidth, kWidth, kTaps})},
      norms_{read_norm(model["sincnet.norm1d.0"], 2 * kBands), read_norm(model["sincnet.norm1d.1"], kWidth),
             read_norm(model["sincnet.norm1d.2"], kWidth)} {}

void SincNet::operator()(Ops& ops, std::span<const float> samples, Tensor out) const {
  const ScratchScope scratch(ops);
  const Tensor waveform = ops.upload(standardized(samples, gain_, offset_), 1);
  const Tensor bands = ops.conv1d(waveform, band_passes_, {.taps = kFilterTaps, .stride = kFilterStride});
  Tensor x = max_pool(ops, bands, Statistic::largest_magnitude);
  for (std::size_t i = 0; i < convolutions_.size(); ++i) {
    const Tensor activated = ops.apply_prologue(normalized(ops, x, norms_[i]), x);
    x = max_pool(ops, ops.conv1d(activated, convolutions_[i], {.taps = kTaps}), Statistic::largest);
  }
  ops.copy(ops.apply_prologue(normalized(ops, x, norms_.back()), x), out);
}

}  // namespace myna
