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

// Where a recording is damaged, in seconds from its start. Faults within a second of each other count as one place.
struct Damage {
  int places = 0;
  double first = 0, last = 0;
  double first_gap = 0;  // The seconds that are missing at the first place, if only the timestamps gave it away.
};

// Decodes a demuxer's packets through all the parts of its track, goes on past damaged ones, and finds the gaps in
// their timestamps.
class Decoder {
 public:
  // Audio before `needed_from` seconds may be left undecoded and given as a gap.
  Decoder(Demuxer& demuxer, double needed_from);

  // The frame is valid until the next call.
  DecodedFrame next();

  double position() const { return position_; }  // Seconds from the recording's start to the last frame's end.
  const Damage& damage() const { return damage_; }

 private:
  void open_codec();
  bool begin_next_part();
  void feed();
  void watch_for_junk(const AVPacket& packet);
  bool skip(const AVPacket& packet);
  double gap_before(const AVFrame& frame);
  void note_damage(double gap = 0);

  // What is known of the part that is being decoded.
  struct Part {
    bool is_draining = false;
    bool holds_no_audio = false;  // The last packet was a tag or padding, so the decoder may well refuse it.
    int first_rate = 0;           // It is zero until the first frame.
    std::optional<int> first_adts_rate;
    bool rate_has_changed = false;
    std::int64_t largest_packet = 0;
    bool follows_junk = false;
  };

  Demuxer& demuxer_;
  double needed_from_;
  Owned<AVCodecContext> codec_;
  Owned<AVFrame> frame_;
  Part part_;
  bool has_ended_ = false;
  double position_ = 0;
  double clock_start_ = 0;        // The position at which the current clock began.
  std::optional<double> origin_;  // What that clock reads at position 0.
  double silence_ = 0;            // Seconds, in all gaps so far.
  double skipped_ = 0;            // Seconds, since the last frame.
  Damage damage_;
};

}  // namespace myna
