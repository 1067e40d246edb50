#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

#include "media/audio_reader.h"
#include "media/byte_source.h"
#include "media/ffmpeg.h"

namespace myna {

// Takes the packets of the main audio stream out of a container. Times are seconds on the file's own clock.
class Demuxer {
 public:
  Demuxer(const std::filesystem::path& path, const AudioReaderOptions& options);
  Demuxer(const Demuxer&) = delete;
  Demuxer& operator=(const Demuxer&) = delete;

  const AVStream& stream() const { return *stream_; }
  std::optional<double> seconds(std::int64_t timestamp) const;
  std::optional<double> start() const;  // Of the recording, whose picture may begin before its sound.
  std::optional<double> duration() const;
  bool clock_may_jump() const { return (format_->iformat->flags & AVFMT_TS_DISCONT) != 0; }

  // Valid until the next call; null at the end.
  const AVPacket* next();

  bool next_has_arrived() const;

  // Why the packets ended before they should have; empty if they did not.
  const std::string& early_end() const { return early_end_; }

  void stop() { source_.stop(); }
  bool stopped() const { return source_.stopped(); }

 private:
  void attach_source();
  const AVInputFormat* detect_format(const std::filesystem::path& path);
  void read_header(const AVInputFormat* container, const AudioReaderOptions& options);
  void choose_stream();
  bool duration_is_stated() const;
  std::string explain_end(int status) const;

  ByteSource source_;
  bool head_only_ = false;  // While set, FFmpeg is told that the input ends with its head.
  Owned<AVIOContext> bytes_;
  Owned<AVFormatContext> format_;
  Owned<AVPacket> packet_;
  AVStream* stream_ = nullptr;
  double reached_ = 0;  // The end of the latest packet of any stream.
  std::string early_end_;
};

}  // namespace myna
