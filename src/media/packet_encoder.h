#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string_view>
#include <vector>

#include "media/audio_encoder.h"
#include "media/ffmpeg.h"
#include "media/mono_resampler.h"

namespace myna {

struct FormatTraits {
  const char* container;
  const char* encoder;
  AVSampleFormat sample_type;
  std::string_view media_type;
};

FormatTraits traits_of(AudioFormat format);

// Turns mono samples into a codec's packets, which are timed in samples at the codec's rate.
class PacketEncoder {
 public:
  using Sink = std::function<void(AVPacket&)>;

  PacketEncoder(const AudioEncoderOptions& options, Sink sink);

  const AVCodecContext& codec() const { return *codec_; }

  void push(std::span<const float> samples);
  void finish();

 private:
  void add_to_frames(std::span<const float> samples);
  void encode_pending();
  void encode(const AVFrame* frame);

  Owned<AVCodecContext> codec_;
  MonoResampler resampler_;
  Sink sink_;
  Owned<AVPacket> packet_ = own(ffmpeg().av_packet_alloc());
  std::vector<float> pending_;  // Less than the encoder's frame.
  std::int64_t encoded_ = 0;
};

}  // namespace myna
