#include "runtime/audio_input.h"

#include <algorithm>
#include <cmath>

#include "support/files.h"

namespace myna::test {
namespace {

constexpr int kRate = 16000;

// A second of a tone, times each channel's gain.
std::vector<float> tone(std::initializer_list<float> gains) {
  std::vector<float> frames;
  for (int i = 0; i < kRate; ++i) {
    for (const float gain : gains) frames.push_back(gain * std::sin(0.3F * static_cast<float>(i)));
  }
  return frames;
}

std::vector<float> read_mono(const std::vector<float>& frames, int channels, const AudioReaderOptions& options = {}) {
  const auto warn = [](std::string_view line) { ADD_FAILURE() << line; };
  return AudioInput::from_samples(frames, channels, kRate, options).read(10, warn).at(0);
}

TEST(AudioInput, SamplesAreMixedAndScaledAsAFilesAre) {
  EXPECT_EQ(read_mono(tone({0.5}), 1), tone({0.5}));
  EXPECT_EQ(read_mono(tone({0.5, -0.5}), 2), tone({0.5}));
  EXPECT_EQ(read_mono(tone({32768}), 1), tone({1}));
  EXPECT_EQ(read_mono(tone({0.5, 0.5}), 2, {.offset = 0.25, .duration = 0.5}).size(), kRate / 2);
  EXPECT_ERROR(read_mono(tone({0.5, 0.5}), 2, {.offset = 1}), "past the end");
  EXPECT_ERROR(read_mono(tone({0.5}), 1, {.track = "2"}), "has no audio track");
}

}  // namespace
}  // namespace myna::test
