#pragma once

#include <deque>
#include <map>
#include <optional>
#include <vector>

#include "media/ffmpeg.h"

namespace myna {

// In a broadcast, a track may end in one stream and go on in another, as at a splice between two programmes. This holds
// back the packets of the other audio streams until it is clear whether they replace the current one or run beside it.
class StreamSuccessors {
 public:
  using Packets = std::deque<Owned<AVPacket>>;

  // `seconds` is the packet's timestamp, if it has one.
  void see_current(std::optional<double> seconds);
  void see_other(const AVPacket& packet, std::optional<double> seconds);

  // The indices of the streams that may replace the current one. It is empty while the current one may still go on.
  std::vector<int> candidates(bool input_has_ended) const;

  // Returns the stream's packets so far. It is the current one from now on.
  Packets switch_to(int stream_index);

 private:
  // Counts packets, and adds up the plausible steps of their timestamps.
  struct Progress {
    void see(std::optional<double> time);

    int packets = 0;
    double seconds = 0;
    std::optional<double> last_time;
  };

  struct Other {
    bool runs_beside() const;

    Packets packets;
    Progress own, current;  // Both since this stream's first packet.
  };

  std::map<int, Other> others_;
};

}  // namespace myna
