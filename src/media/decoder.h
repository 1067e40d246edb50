#pragma once

#include <cstdint>
#include <optional>

#include "media/demuxer.h"
#include "media/ffmpeg.h"

namespace myna {

struct DecodedFrame {
  const AVFrame* samples = nullptr;  // Null at the end.
  std::int64_t silence_before = 0;   // Samples, at the frame's rate, that are missing between the last frame and this.
};

// Decodes a demuxer's packets, goes on past damaged ones, and finds the gaps in their timestamps.
class Decoder {
 public:
  // Audio before `needed_from` seconds may be left undecoded and given as a gap.
  Decoder(Demuxer& demuxer, double needed_from);

  // Valid until the next call.
  DecodedFrame next();

  double position() const { return position_; }  // Seconds from the recording's start to the last frame's end.
  std::optional<double> first_damage() const { return first_damage_; }

 private:
  void feed();
  bool skip(const AVPacket& packet);
  double gap_before(const AVFrame& frame);

  Demuxer& demuxer_;
  double needed_from_;
  Owned<AVCodecContext> codec_;
  Owned<AVFrame> frame_;
  bool draining_ = false;
  double position_ = 0;
  std::optional<double> origin_;  // What the file's clock reads at position 0.
  double silence_ = 0;            // Seconds, in all gaps so far.
  double skipped_ = 0;            // Seconds, since the last frame.
  std::optional<double> first_damage_;
};

}  // namespace myna
