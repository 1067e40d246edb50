#include "media/stream_successors.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace myna {
namespace {

// A multiplexer keeps streams within about 0.7 s of each other, so these durations of audio settle the question.
constexpr double kSecondsBeside = 1;
constexpr double kSecondsAlone = 3;
constexpr double kLongestStep = 2;
constexpr int kMostPackets = 500;  // The limit for a stream without timestamps.

}  // namespace

void StreamSuccessors::Progress::see(std::optional<double> time) {
  ++packets;
  if (!time) return;
  const double step = *time - last_time.value_or(*time);
  if (step > 0 && step < kLongestStep) seconds += step;
  last_time = time;
}

bool StreamSuccessors::Other::runs_beside() const {
  return current.seconds > kSecondsBeside || current.packets > kMostPackets / 2;
}

void StreamSuccessors::see_current(std::optional<double> seconds) {
  for (auto& [index, other] : others_) {
    if (other.runs_beside()) continue;
    other.current.see(seconds);
    if (other.runs_beside()) other.packets.clear();
  }
}

void StreamSuccessors::see_other(const AVPacket& packet, std::optional<double> seconds) {
  Other& other = others_[packet.stream_index];
  if (other.runs_beside() || other.own.packets > 2 * kMostPackets) return;
  // When a stream comes back, FFmpeg's parser first gives up the frame that it has held since the stream left.
  const std::optional<double> last = other.own.last_time;
  if (other.packets.size() == 1 && seconds && last && std::abs(*seconds - *last) > kLongestStep) other.packets.clear();
  other.own.see(seconds);
  other.packets.push_back(own(ffmpeg().av_packet_clone(&packet)));
}

std::vector<int> StreamSuccessors::candidates(bool input_has_ended) const {
  // At the input's end the parsers give up one last frame of every stream, which says nothing about the order.
  constexpr int kLastFrames = 2;
  const auto has_taken_over = [&](const auto& entry) {
    const Other& other = entry.second;
    if (other.runs_beside()) return false;
    if (input_has_ended) return other.current.packets <= kLastFrames && other.own.packets > kLastFrames;
    return other.own.seconds > kSecondsAlone || other.own.packets > kMostPackets;
  };
  std::vector<int> indices;
  if (std::ranges::none_of(others_, has_taken_over)) return indices;
  for (const auto& [index, other] : others_) {
    if (std::ssize(other.packets) > kLastFrames) indices.push_back(index);
  }
  return indices;
}

StreamSuccessors::Packets StreamSuccessors::switch_to(int stream_index) {
  return std::move(std::exchange(others_, {}).at(stream_index).packets);
}

}  // namespace myna
