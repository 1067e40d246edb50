#pragma once

#include <initializer_list>
#include <memory>
#include <utility>

#include "media/audio_encoder.h"
#include "media/byte_sink.h"
#include "media/ffmpeg.h"

namespace myna {

// Puts one stream of audio packets into a container.
class Muxer {
 public:
  using Settings = std::initializer_list<std::pair<const char*, const char*>>;

  Muxer(const AudioEncoderOptions& options, const AVCodecContext& codec);

  AVFormatContext& output() { return *output_; }  // Tags, chapters and other streams may be added until `start`.
  ByteSink& sink() { return sink_; }

  void start(Settings more = {});  // FFmpeg's options for the container.
  void write(AVPacket& packet);    // Timed in samples.
  void finish();

 private:
  struct OutputDeleter {
    void operator()(AVFormatContext* output) const { ffmpeg().avformat_free_context(output); }
  };

  AudioEncoderOptions options_;
  AVRational sample_time_;
  ByteSink sink_;
  std::unique_ptr<AVFormatContext, OutputDeleter> output_;
};

}  // namespace myna
