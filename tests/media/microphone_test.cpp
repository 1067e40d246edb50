#include "media/microphone.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <numbers>

#include "media/recordings.h"

namespace myna::test {
namespace {

TEST(ChooseInputDevice, TakesAnIndexANameOrAPartOfOne) {
  const std::vector<SoundDevice> devices = {{.index = 0, .name = "USB Audio 7"},
                                            {.index = 2, .name = "USB"},
                                            {.index = 5, .name = "pulse", .is_default = true}};
  EXPECT_EQ(choose_input_device(devices, "").index, 5);
  EXPECT_EQ(choose_input_device(devices, "2").index, 2);
  EXPECT_EQ(choose_input_device(devices, "USB").index, 2);
  EXPECT_EQ(choose_input_device(devices, "audio").index, 0);
  EXPECT_ERROR(choose_input_device(devices, "us"),
               "more than one microphone matches \"us\" among 0 \"USB Audio 7\", 2");
  EXPECT_ERROR(choose_input_device(devices, "7"), "no microphone matches");
  EXPECT_ERROR(choose_input_device({}, ""), "found no microphone");
}

using FakeMicrophone = Recordings;

// ALSA's file plug-in stands in for a sound card, and the machine's own configuration is left unread.
TEST_F(FakeMicrophone, RecordsAtTheWantedRateUntilStopped) {
  constexpr int kDeviceRate = 44100;
  const auto tone = [](double seconds) {
    return static_cast<float>(std::sin(2 * std::numbers::pi * 441 * seconds) / 2);
  };
  std::vector<float> right_only(2 * 3 * kDeviceRate);
  for (int i = 0; i < 3 * kDeviceRate; ++i) right_only[2 * i + 1] = tone(1.0 * i / kDeviceRate);
  const std::string config =
      fmt::format(R"(pcm.default {{ type file slave.pcm {{ type null }} file "/dev/null" infile "{}" format raw }})",
                  write("tone.raw", as_16_bit(right_only)).string());
  setenv("ALSA_CONFIG_PATH", write("alsa.conf", config).c_str(), 1);
  setenv("JACK_DEFAULT_SERVER", folder_.path().filename().c_str(), 1);

  Microphone microphone({.device = "default"});
  EXPECT_EQ(microphone.device_name(), "default");
  std::vector<float> samples;
  while (samples.size() < kRate) std::ranges::copy(microphone.read(), std::back_inserter(samples));
  std::vector<float> expected(kRate);
  for (int i = 0; i < kRate; ++i) expected[i] = tone(1.0 * i / kRate);
  EXPECT_LT(error_db(samples, expected), -40);

  microphone.stop();
  microphone.read();
  EXPECT_TRUE(microphone.read().empty());
}

}  // namespace
}  // namespace myna::test
