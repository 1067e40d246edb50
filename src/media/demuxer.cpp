#include "media/demuxer.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <span>
#include <string_view>
#include <utility>

#include "core/error.h"
#include "media/signatures.h"

namespace myna {
namespace {

using namespace std::string_view_literals;

constexpr int kHeadBytes = 2048;  // The least that FFmpeg looks at to detect a format.
constexpr int kBufferBytes = 1 << 16;
constexpr double kDurationTolerance = 0.25;  // Seconds. A stated duration may count an encoder's padding.

constexpr std::array kRawFormats = {"s16le"sv, "s16be"sv, "s24le"sv, "s24be"sv, "s32le"sv, "s32be"sv, "f32le"sv,
                                    "f32be"sv, "f64le"sv, "f64be"sv, "u8"sv,    "mulaw"sv, "alaw"sv};
constexpr std::array kPlaylistFormats = {"concat"sv, "dash"sv, "hls"sv, "imf"sv, "sdp"sv};
constexpr std::string_view kUnknownFormat = "not an audio or video file, or its header is damaged";

bool is_among(std::span<const std::string_view> names, std::string_view name) {
  return std::ranges::find(names, name) != names.end();
}

const AVInputFormat* raw_format(const RawPcm& raw) {
  require(is_among(kRawFormats, raw.format), "expected a sample format among {}, found \"{}\"",
          fmt::join(kRawFormats, ", "), raw.format);
  require(raw.rate > 0 && raw.channels > 0, "expected a positive rate and channel count, found {} and {}", raw.rate,
          raw.channels);
  return ffmpeg().av_find_input_format(raw.format.c_str());
}

AVDictionary* demuxer_settings(const AudioReaderOptions& options, const ByteSource& source) {
  AVDictionary* settings = nullptr;
  const auto set = [&](const char* name, const std::string& value) {
    ffmpeg().av_dict_set(&settings, name, value.c_str(), 0);
  };
  set("protocol_whitelist", "none");  // Whatever a file refers to, nothing else is opened.
  if (!source.size() && is_riff_of_unknown_length(source.head())) set("ignore_length", "1");
  if (options.raw) {
    set("sample_rate", std::to_string(options.raw->rate));
    set("ch_layout", fmt::format("{}C", options.raw->channels));
  }
  if (options.live) {
    set("analyzeduration", "100000");  // Microseconds.
    set("max_probe_packets", "1");
    set("max_size", "1024");  // Bytes in a WAV packet.
  }
  return settings;
}

}  // namespace

Demuxer::Demuxer(const std::filesystem::path& path, const AudioReaderOptions& options)
    : source_(path, options.raw ? 1 : kHeadBytes), packet_(own(ffmpeg().av_packet_alloc())) {
  if (!source_.size() && !options.live && is_mp4(source_.head())) source_.spool();
  attach_source();
  read_header(options.raw ? raw_format(*options.raw) : detect_format(path), options);
  choose_stream();
}

void Demuxer::attach_source() {
  const auto read = [](void* self, std::uint8_t* buffer, int size) {
    auto& demuxer = *static_cast<Demuxer*>(self);
    if (demuxer.head_only_ && demuxer.source_.position() >= kHeadBytes) return AVERROR_EOF;
    const std::int64_t count = demuxer.source_.read({reinterpret_cast<char*>(buffer), static_cast<std::size_t>(size)});
    return count == 0 ? AVERROR_EOF : static_cast<int>(count);
  };
  const auto seek = [](void* self, std::int64_t position, int whence) -> std::int64_t {
    ByteSource& source = static_cast<Demuxer*>(self)->source_;
    if (whence == AVSEEK_SIZE) return source.size().value_or(AVERROR(ESPIPE));
    if (whence != SEEK_SET || position < 0) return AVERROR(EINVAL);
    source.seek(position);
    return position;
  };
  auto* buffer = static_cast<unsigned char*>(ffmpeg().av_malloc(kBufferBytes));
  bytes_ = own(ffmpeg().avio_alloc_context(buffer, kBufferBytes, /*write_flag=*/0, this, read, nullptr,
                                           source_.size() ? +seek : nullptr));
}

const AVInputFormat* Demuxer::detect_format(const std::filesystem::path& path) {
  // Formats without a header are known by their extension. FFmpeg never sees the name, which it would take for a URL.
  const AVInputFormat* container = nullptr;
  const int status =
      ffmpeg().av_probe_input_buffer2(bytes_.get(), &container, path.extension().c_str(), nullptr, 0, /*default*/ 0);
  // FFmpeg can play any text as a video of a terminal.
  require(status >= 0 && container->name != "tty"sv, "{}", kUnknownFormat);
  require(!is_among(kPlaylistFormats, container->name), "expected audio or video, found a playlist ({})",
          container->name);
  return container;
}

void Demuxer::read_header(const AVInputFormat* container, const AudioReaderOptions& options) {
  const std::string_view head = source_.head();
  // FFmpeg searches a WAV's first 64 kB for S/PDIF, which would hold a live stream back for seconds.
  head_only_ = options.live && !source_.size() && is_wav(head) && head.find("data") < kHeadBytes - 8;

  AVFormatContext* format = own(ffmpeg().avformat_alloc_context()).release();  // A failed opening frees it.
  format->pb = bytes_.get();
  AVDictionary* settings = demuxer_settings(options, source_);
  const int status = ffmpeg().avformat_open_input(&format, "", container, &settings);
  ffmpeg().av_dict_free(&settings);
  require(status >= 0, "{}",
          is_mp4(head) ? "the MP4 index is missing or damaged, as when a recording is cut off" : kUnknownFormat);
  format_.reset(format);
  require(source_.size() || !is_mp4(head) || head.find("moov") < head.find("mdat"),
          "an MP4 with its index at the end cannot be read live from a pipe");

  if (std::exchange(head_only_, false)) bytes_->eof_reached = 0;
  // A failure may concern another stream. If it is the audio's, the decoder will say so.
  if (!options.raw) ffmpeg().avformat_find_stream_info(format, nullptr);
}

void Demuxer::choose_stream() {
  const std::span streams(format_->streams, format_->nb_streams);
  const int best = ffmpeg().av_find_best_stream(format_.get(), AVMEDIA_TYPE_AUDIO, -1, -1, nullptr, 0);
  if (best < 0) {
    const auto is_audio = [](const AVStream* stream) { return stream->codecpar->codec_type == AVMEDIA_TYPE_AUDIO; };
    fail("{}", std::ranges::any_of(streams, is_audio) ? kUnknownFormat : "has no audio stream");
  }
  stream_ = streams[best];
  // A stated duration is the longest stream's, so all are needed to see whether it is reached. MP4 states each one's.
  if (duration_is_stated() && !is_mp4(source_.head())) return;
  for (AVStream* other : streams) {
    if (other != stream_) other->discard = AVDISCARD_ALL;
  }
}

std::optional<double> Demuxer::seconds(std::int64_t timestamp) const {
  if (timestamp == AV_NOPTS_VALUE) return std::nullopt;
  return static_cast<double>(timestamp) * av_q2d(stream_->time_base);
}

std::optional<double> Demuxer::start() const {
  if (format_->start_time == AV_NOPTS_VALUE) return std::nullopt;
  return static_cast<double>(format_->start_time) / AV_TIME_BASE;
}

std::optional<double> Demuxer::duration() const {
  if (!source_.size() && is_riff_of_unknown_length(source_.head())) return std::nullopt;
  if (stream_->duration > 0) return seconds(stream_->duration);
  if (format_->duration > 0) return static_cast<double>(format_->duration) / AV_TIME_BASE;
  return std::nullopt;
}

// An AVI's header counts packets, which its timestamps need not agree with.
bool Demuxer::duration_is_stated() const {
  return format_->duration_estimation_method == AVFMT_DURATION_FROM_STREAM && !is_riff(source_.head());
}

const AVPacket* Demuxer::next() {
  while (!stopped()) {
    ffmpeg().av_packet_unref(packet_.get());
    const int status = ffmpeg().av_read_frame(format_.get(), packet_.get());
    if (status == AVERROR(EAGAIN)) continue;
    if (status < 0) {
      if (!stopped()) early_end_ = explain_end(status);
      break;
    }
    if (packet_->pts != AV_NOPTS_VALUE) {
      const double end = static_cast<double>(packet_->pts) + static_cast<double>(packet_->duration);
      reached_ = std::max(reached_, end * av_q2d(format_->streams[packet_->stream_index]->time_base));
    }
    // The decoder would take an empty packet for the end.
    if (packet_->stream_index == stream_->index && packet_->size > 0) return packet_.get();
  }
  return nullptr;
}

bool Demuxer::next_has_arrived() const {
  return (bytes_->buf_end - bytes_->buf_ptr) + source_.available() >= std::max(packet_->size, 1);
}

std::string Demuxer::explain_end(int status) const {
  if (bytes_->error < 0 && bytes_->error != AVERROR_EOF) return "unreadable (" + describe_status(bytes_->error) + ")";
  if (lacks_announced_bytes(source_)) return "cut off";
  if (duration_is_stated() && reached_ > 0) return reached_ + kDurationTolerance < duration() ? "cut off" : "";
  return status == AVERROR_EOF ? "" : "cut off or damaged";
}

}  // namespace myna
