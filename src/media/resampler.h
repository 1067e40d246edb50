#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "media/ffmpeg.h"

namespace myna {

using Planes = std::vector<std::vector<float>>;  // [channels][samples]

struct SampleFormat {
  AVSampleFormat type = AV_SAMPLE_FMT_FLTP;
  int rate = 0;
  int channels = 1;

  bool operator==(const SampleFormat&) const = default;
};

// Turns a stream of samples into floats at `output_rate`, without shifting them in time.
class Resampler {
 public:
  Resampler(const SampleFormat& input, int output_rate);

  // Each returns the next output, which the caller may change, valid until the next call.
  Planes& convert(const std::uint8_t* const* data, int frames);  // Laid out as in an AVFrame.
  Planes& convert(const Planes& planes);
  Planes& flush() { return convert(nullptr, 0); }

 private:
  Owned<SwrContext> context_;
  Planes output_;
};

}  // namespace myna
