#include "media/loudspeaker.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdlib>
#include <map>
#include <thread>

#include "media/recordings.h"

namespace myna::test {
namespace {

using FakeLoudspeaker = Recordings;

// ALSA's file plug-in stands in for a sound card. It writes to a pipe, and so plays no faster than the test listens.
TEST_F(FakeLoudspeaker, PlaysWhatIsQueuedAndDropsWhatIsCleared) {
  constexpr int kDeviceRate = 44100;
  const std::filesystem::path pipe = folder_ / "sound";
  ASSERT_EQ(mkfifo(pipe.c_str(), 0600), 0);
  const int sound = open(pipe.c_str(), O_RDWR | O_NONBLOCK);
  const std::string config =
      fmt::format(R"(pcm.default {{ type file slave.pcm {{ type null }} file "{}" format raw }})", pipe.string());
  setenv("ALSA_CONFIG_PATH", write("alsa.conf", config).c_str(), 1);
  setenv("JACK_DEFAULT_SERVER", folder_.path().filename().c_str(), 1);

  std::map<float, int> heard;  // How many samples of each level.
  const auto listen = [&] {
    std::array<float, 1024> samples{};
    const ssize_t bytes = ::read(sound, samples.data(), sizeof(samples));
    for (int i = 0; i < bytes / 4; ++i) ++heard[samples[i]];
    return bytes > 0;
  };

  std::optional<Loudspeaker> loudspeaker(std::in_place, LoudspeakerOptions{.device = "default", .rate = kDeviceRate});
  loudspeaker->play(std::vector(60 * kDeviceRate, 0.5F));
  while (heard[0.5F] < kDeviceRate) listen();
  EXPECT_GT(loudspeaker->queued_seconds(), 55);
  loudspeaker->clear();
  EXPECT_EQ(loudspeaker->queued_seconds(), 0);
  loudspeaker->play(std::vector(kDeviceRate, 0.25F));

  std::atomic<bool> is_closed = false;
  std::thread listener([&] {
    while (listen() || !is_closed) continue;
  });
  loudspeaker->drain();
  const double played = loudspeaker->played_seconds();
  loudspeaker.reset();
  is_closed = true;
  listener.join();
  close(sound);
  EXPECT_LT(heard[0.5F], 2 * kDeviceRate);
  EXPECT_EQ(heard[0.25F], kDeviceRate);
  EXPECT_NEAR(played * kDeviceRate, heard[0.5F] + heard[0.25F], 0.5);
}

}  // namespace
}  // namespace myna::test
