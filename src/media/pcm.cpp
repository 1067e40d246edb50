#include "media/pcm.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "core/error.h"

namespace myna {
namespace {

constexpr float kFullScale = 32768;

int to_16_bits(float sample) {
  if (std::isnan(sample)) return 0;
  return static_cast<int>(std::lrint(std::clamp(sample * kFullScale, -kFullScale, kFullScale - 1)));
}

// A G.711 code is a small float: a sign, 3 bits of exponent and 4 of mantissa. Mu-law sends every bit inverted, and
// A-law every other one.
constexpr int kSignBit = 0x80;
constexpr int kMulawBias = 132;
constexpr int kAlawInversion = 0x55;

int exponent_of(int magnitude) { return static_cast<int>(std::bit_width(static_cast<unsigned>(magnitude) >> 8)); }

int to_mulaw(int value) {
  const int magnitude = std::min(std::abs(value) + kMulawBias, 0x7FFF);
  const int exponent = exponent_of(magnitude);
  return ~((value < 0 ? kSignBit : 0) | exponent << 4 | (magnitude >> (exponent + 3) & 15));
}

int from_mulaw(int byte) {
  const int code = ~byte;
  const int magnitude = (((code & 15) * 8 + kMulawBias) << (code >> 4 & 7)) - kMulawBias;
  return code & kSignBit ? -magnitude : magnitude;
}

int to_alaw(int value) {
  const int magnitude = value < 0 ? ~value : value;
  const int exponent = exponent_of(magnitude);
  const int mantissa = magnitude >> (std::max(exponent, 1) + 3) & 15;
  return ((value < 0 ? 0 : kSignBit) | exponent << 4 | mantissa) ^ kAlawInversion;
}

int from_alaw(int byte) {
  const int code = byte ^ kAlawInversion;
  const int exponent = code >> 4 & 7, fraction = (code & 15) * 16 + 8;
  const int magnitude = exponent == 0 ? fraction : (fraction + 256) << (exponent - 1);
  return code & kSignBit ? magnitude : -magnitude;
}

}  // namespace

std::string encode_pcm(std::span<const float> samples, PcmEncoding encoding) {
  std::string bytes;
  bytes.reserve(samples.size() * bytes_per_sample(encoding));
  for (const float sample : samples) {
    const int value = to_16_bits(sample);
    if (encoding == PcmEncoding::s16le) {
      bytes += static_cast<char>(value);
      bytes += static_cast<char>(value >> 8);
    } else {
      bytes += static_cast<char>(encoding == PcmEncoding::mulaw ? to_mulaw(value) : to_alaw(value));
    }
  }
  return bytes;
}

std::vector<float> decode_pcm(std::string_view bytes, PcmEncoding encoding) {
  require(bytes.size() % bytes_per_sample(encoding) == 0, "expected whole 16-bit samples, found {} bytes",
          bytes.size());
  const auto byte = [&](std::size_t index) { return static_cast<std::uint8_t>(bytes[index]); };
  std::vector<float> samples(bytes.size() / bytes_per_sample(encoding));
  for (std::size_t i = 0; i < samples.size(); ++i) {
    const int value = encoding == PcmEncoding::s16le   ? static_cast<std::int16_t>(byte(2 * i) | byte(2 * i + 1) << 8)
                      : encoding == PcmEncoding::mulaw ? from_mulaw(byte(i))
                                                       : from_alaw(byte(i));
    samples[i] = static_cast<float>(value) / kFullScale;
  }
  return samples;
}

}  // namespace myna
