#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

// Mono samples as bytes with no header.
namespace myna {

enum class PcmEncoding : std::uint8_t {
  s16le,
  mulaw,  // G.711, like the next.
  alaw,
};

inline int bytes_per_sample(PcmEncoding encoding) { return encoding == PcmEncoding::s16le ? 2 : 1; }

// Samples past full scale are clipped, and NaN is silence.
std::string encode_pcm(std::span<const float> samples, PcmEncoding encoding);

// Throws if the bytes end within a sample.
std::vector<float> decode_pcm(std::string_view bytes, PcmEncoding encoding);

}  // namespace myna
