#include "room/acoustics.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <complex>
#include <numbers>
#include <numeric>

#include "asr/windows/window.h"
#include "dsp/energy.h"
#include "media/fourier.h"

namespace myna::room {
namespace {

using Point = std::array<double, 3>;  // In metres.

constexpr double kSpeedOfSound = 343;
constexpr double kPi = std::numbers::pi;

// One of the places along an axis at which the walls mirror the source.
struct Image {
  double offset;  // From the microphone.
  double gain;
};

// Allen and Berkley's image method, with the walls' absorption from Sabine's formula.
Sound impulse_response(const Point& size, double decay_time, const Point& source, const Point& microphone) {
  const double volume = size[0] * size[1] * size[2];
  const double surface = 2 * (size[0] * size[1] + size[1] * size[2] + size[0] * size[2]);
  const double reflection = std::sqrt(1 - 0.161 * volume / (surface * decay_time));

  std::array<std::vector<Image>, 3> images;
  for (int axis = 0; axis < 3; ++axis) {
    const int most = static_cast<int>(kSpeedOfSound * decay_time / size[axis]) + 1;
    for (int n = -most; n <= most; ++n) {
      const double place = n * size[axis] + (n % 2 == 0 ? source[axis] : size[axis] - source[axis]);
      images[axis].push_back({place - microphone[axis], std::pow(reflection, std::abs(n))});
    }
  }
  Sound response(to_samples(decay_time));
  for (const Image& x : images[0]) {
    for (const Image& y : images[1]) {
      for (const Image& z : images[2]) {
        const double distance = std::sqrt(x.offset * x.offset + y.offset * y.offset + z.offset * z.offset);
        const int at = to_samples(distance / kSpeedOfSound);
        if (at < std::ssize(response)) response[at] += static_cast<float>(x.gain * y.gain * z.gain / distance);
      }
    }
  }
  return response;
}

Point near(const Point& microphone, double distance, Random& random) {
  const double angle = uniform(random, 0, 2 * kPi);
  return {microphone[0] + distance * std::cos(angle), microphone[1] + distance * std::sin(angle), microphone[2] + 0.03};
}

// The sound through the path and a second-order high-pass filter, delayed by any fraction of a sample.
Sound transmitted(std::span<const float> sound, const Sound& path, double cutoff, double delay) {
  const std::size_t length = sound.size() + path.size() + to_samples(delay);
  const int size = static_cast<int>(std::bit_ceil(length + 1024));
  FourierTransform transform(size);
  const auto of_path = transform(path);
  std::vector<std::complex<float>> product(of_path.begin(), of_path.begin() + size / 2);
  const auto of_sound = transform(sound);
  for (int bin = 0; bin < size / 2; ++bin) {
    const double hertz = static_cast<double>(bin) * kSpeechRate / size;
    const std::complex<double> s(0, hertz / cutoff);
    const auto gain =
        s * s / (s * s + std::numbers::sqrt2 * s + 1.0) * std::polar(2.0 / size, -2 * kPi * hertz * delay);
    product[bin] = std::conj(product[bin] * of_sound[bin] * std::complex<float>(gain));  // To transform it back.
  }
  Sound result(length);
  std::ranges::transform(transform(product).first(length), result.begin(), [](auto value) { return value.real(); });
  return result;
}

}  // namespace

double uniform(Random& random, double low, double high) { return low + (high - low) * (random() / 4294967296.0); }

double level_of(std::span<const float> sound) {
  constexpr int kFrame = to_samples(0.02);
  std::vector<float> energies = frame_energies(sound, {kFrame}, static_cast<int>(sound.size() / kFrame), 1e-12F);
  std::erase_if(energies, [least = std::ranges::max(energies) / 1000](float energy) { return energy < least; });
  return 10 * std::log10(std::accumulate(energies.begin(), energies.end(), 0.0) / (kFrame * std::ssize(energies)));
}

Sound amplified(Sound sound, double decibels) {
  const auto gain = static_cast<float>(std::pow(10, decibels / 20));
  for (float& sample : sound) sample *= gain;
  return sound;
}

Sound at_level(Sound sound, double level) {
  const double gain = level - level_of(sound);
  return amplified(std::move(sound), gain);
}

void mix_in(Sound& mixture, std::span<const float> sound, int start) {
  for (int i = 0; i < std::min(std::ssize(sound), std::ssize(mixture) - start); ++i) mixture[start + i] += sound[i];
}

Room::Room(Random& random) : clipping_(static_cast<float>(uniform(random, 0.3, 0.6))) {
  const Point size{uniform(random, 3.3, 7), uniform(random, 3.3, 6), uniform(random, 2.4, 3)};
  const double decay_time = uniform(random, 0.2, 0.6);
  const Point microphone{uniform(random, 1.1, size[0] - 1.1), uniform(random, 1.1, size[1] - 1.1), 1};
  const double to_user = uniform(random, 0.3, 1), to_loudspeaker = std::pow(10, uniform(random, -1, 0));
  user_path_ = impulse_response(size, decay_time, near(microphone, to_user, random), microphone);
  loudspeaker_path_ = impulse_response(size, decay_time, near(microphone, to_loudspeaker, random), microphone);
}

Sound Room::voice(std::span<const float> speech) const { return transmitted(speech, user_path_, 80, 0); }

Sound Room::echo(std::span<const float> reply, double delay) const {
  Sound clipped(reply.begin(), reply.end());
  for (float& sample : clipped) sample = std::clamp(sample, -clipping_, clipping_);
  return transmitted(clipped, loudspeaker_path_, 200, delay);
}

}  // namespace myna::room
