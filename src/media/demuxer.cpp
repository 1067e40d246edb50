#include "media/demuxer.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <iterator>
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
constexpr std::array kBareFormats = {"aac"sv, "ac3"sv, "eac3"sv, "loas"sv, "mp3"sv};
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

AVDictionary* demuxer_settings(const AudioReaderOptions& options, const LinkSource& source) {
  AVDictionary* settings = nullptr;
  const auto set = [&](const char* name, const std::string& value) {
    ffmpeg().av_dict_set(&settings, name, value.c_str(), 0);
  };
  set("protocol_whitelist", "none");  // Whatever a file refers to, nothing else is opened.
  const bool is_endless = !source.size() && is_riff_of_unknown_length(source.head());
  if (is_endless || source.ends_with_wav_samples()) set("ignore_length", "1");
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

bool is_audio(const AVStream* stream) { return stream->codecpar->codec_type == AVMEDIA_TYPE_AUDIO; }

std::optional<double> seconds_in(const AVStream& stream, std::int64_t ticks) {
  if (ticks == AV_NOPTS_VALUE) return std::nullopt;
  return static_cast<double>(ticks) * av_q2d(stream.time_base);
}

std::string tag_of(const AVStream& stream, const char* name) {
  const AVDictionaryEntry* entry = ffmpeg().av_dict_get(stream.metadata, name, nullptr, 0);
  return entry != nullptr && entry->value != "und"sv ? entry->value : "";
}

}  // namespace

Demuxer::Demuxer(const std::filesystem::path& path, const AudioReaderOptions& options)
    : options_(options), source_(path, options.raw ? 1 : kHeadBytes), packet_(own(ffmpeg().av_packet_alloc())) {
  if (!source_.size() && !options.live && is_mp4(source_.head())) source_.spool();
  container_ = options.raw ? raw_format(*options.raw) : detect_format(path);
  is_bare_stream_ = is_among(kBareFormats, container_->name);
  source_.begin(container_->name);
  open_link();
  duration_ = find_duration();
}

void Demuxer::attach_source() {
  const auto read = [](void* self, std::uint8_t* buffer, int size) {
    auto& demuxer = *static_cast<Demuxer*>(self);
    if (demuxer.head_only_ && demuxer.source_.position() >= kHeadBytes) return AVERROR_EOF;
    const std::int64_t count = demuxer.source_.read({reinterpret_cast<char*>(buffer), static_cast<std::size_t>(size)});
    return count == 0 ? AVERROR_EOF : static_cast<int>(count);
  };
  const auto seek = [](void* self, std::int64_t position, int whence) -> std::int64_t {
    LinkSource& source = static_cast<Demuxer*>(self)->source_;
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
  attach_source();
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

void Demuxer::open_link() {
  link_ = Link();
  attach_source();
  read_header();
  wait_for_audio_stream();
  const std::vector<AVStream*> streams = audio_streams();
  require(!streams.empty(), "has no audio stream");
  const bool has_chosen = chosen_track_ && *chosen_track_ <= std::ssize(streams);
  use(has_chosen ? streams[*chosen_track_ - 1] : main_stream());
  link_.has_ended = false;
}

void Demuxer::read_header() {
  const std::string_view head = source_.head();
  // FFmpeg searches a WAV's first 64 kB for S/PDIF, which would hold a live stream back for seconds.
  head_only_ = options_.live && !source_.size() && is_wav(head) && head.find("data") < kHeadBytes - 8;

  AVFormatContext* format = own(ffmpeg().avformat_alloc_context()).release();  // A failed opening frees it.
  format->pb = bytes_.get();
  AVDictionary* settings = demuxer_settings(options_, source_);
  const int status = ffmpeg().avformat_open_input(&format, "", container_, &settings);
  ffmpeg().av_dict_free(&settings);
  require(status >= 0, "{}",
          is_mp4(head) ? "the MP4 index is missing or damaged, as when a recording is cut off" : kUnknownFormat);
  link_.format.reset(format);
  require(source_.size() || !is_mp4(head) || head.find("moov") < head.find("mdat"),
          "an MP4 with its index at the end cannot be read live from a pipe");

  if (std::exchange(head_only_, false)) bytes_->eof_reached = 0;
  // A failure may concern another stream. If it is the audio's, the decoder will say so.
  if (!options_.raw) ffmpeg().avformat_find_stream_info(format, nullptr);
}

std::vector<AVStream*> Demuxer::audio_streams() const {
  std::vector<AVStream*> streams;
  std::ranges::copy_if(std::span(link_.format->streams, link_.format->nb_streams), std::back_inserter(streams),
                       is_audio);
  return streams;
}

// FFmpeg looks at only the first seconds of a file, and a broadcast may announce its sound later.
void Demuxer::wait_for_audio_stream() {
  const bool may_gain_streams = clock_may_jump() || (link_.format->ctx_flags & AVFMTCTX_NOHEADER) != 0;
  if (!may_gain_streams || !audio_streams().empty()) return;
  while (read_packet()) {
    if (!is_audio(link_.format->streams[packet_->stream_index])) continue;
    link_.held_back.push_back(own(ffmpeg().av_packet_clone(packet_.get())));
    return;
  }
}

// FFmpeg passes over a stream whose sample rate it has not learnt. In a broadcast, the stream may just start late.
AVStream* Demuxer::main_stream() const {
  const int best = ffmpeg().av_find_best_stream(link_.format.get(), AVMEDIA_TYPE_AUDIO, -1, -1, nullptr, 0);
  if (best >= 0) return link_.format->streams[best];
  if (!link_.held_back.empty()) return link_.format->streams[link_.held_back.front()->stream_index];
  require(clock_may_jump(), "{}", kUnknownFormat);
  return audio_streams().front();
}

std::vector<AudioTrack> Demuxer::tracks() const {
  std::vector<AudioTrack> tracks;
  for (const AVStream* stream : audio_streams()) {
    tracks.push_back({.number = static_cast<int>(tracks.size()) + 1,
                      .language = tag_of(*stream, "language"),
                      .title = tag_of(*stream, "title"),
                      .codec = ffmpeg().avcodec_get_name(stream->codecpar->codec_id),
                      .channels = stream->codecpar->ch_layout.nb_channels});
  }
  return tracks;
}

void Demuxer::choose(int track) {
  chosen_track_ = track;
  use(audio_streams().at(track - 1));
  std::erase_if(link_.held_back, [&](const auto& packet) { return packet->stream_index != link_.stream->index; });
  duration_ = find_duration();
}

void Demuxer::use(AVStream* stream) {
  const std::vector<AVStream*> streams = audio_streams();
  track_ = static_cast<int>(std::ranges::find(streams, stream) - streams.begin()) + 1;
  link_.stream = stream;
  link_.codec = stream->codecpar->codec_id;
  link_.packet_end = -1;
}

void Demuxer::discard_unneeded_streams() {
  // A stated duration is the longest stream's, so all are needed to see whether it is reached. MP4 states each one's.
  if (duration_is_stated() && !is_mp4(source_.head())) return;
  for (AVStream* other : std::span(link_.format->streams, link_.format->nb_streams)) {
    const bool may_succeed = clock_may_jump() && is_audio(other);
    if (other != link_.stream && !may_succeed) other->discard = AVDISCARD_ALL;
  }
}

std::optional<double> Demuxer::seconds(std::int64_t timestamp) const { return seconds_in(*link_.stream, timestamp); }

std::optional<double> Demuxer::start() const {
  if (link_.format->start_time == AV_NOPTS_VALUE) return std::nullopt;
  return static_cast<double>(link_.format->start_time) / AV_TIME_BASE;
}

std::optional<double> Demuxer::find_duration() const {
  const std::optional<std::int64_t> size = source_.size();
  if (!size && is_riff_of_unknown_length(source_.head())) return std::nullopt;
  const auto bit_rate = static_cast<double>(link_.stream->codecpar->bit_rate);
  if (size && source_.outlasts_wav_header() && bit_rate > 0) return 8 * static_cast<double>(*size) / bit_rate;
  if (link_.stream->duration > 0) return seconds(link_.stream->duration);
  if (link_.format->duration > 0) return static_cast<double>(link_.format->duration) / AV_TIME_BASE;
  return std::nullopt;
}

// An AVI's header counts packets, which its timestamps need not agree with. FFmpeg takes an Ogg file's duration from
// its last pages, which may be another link's.
bool Demuxer::duration_is_stated() const {
  return link_.format->duration_estimation_method == AVFMT_DURATION_FROM_STREAM && !is_riff(source_.head()) &&
         !source_.head().starts_with("OggS");
}

AVPacket* Demuxer::next() {
  if (link_.successor != nullptr || link_.has_ended) return nullptr;
  if (!link_.held_back.empty()) {
    packet_ = std::move(link_.held_back.front());
    link_.held_back.pop_front();
  } else if (!read_own_packet()) {
    return nullptr;
  }
  if (!std::exchange(link_.has_given_packet, true)) discard_unneeded_streams();
  const bool is_known =
      link_.packet_end >= 0 && packet_->pos >= 0 && !is_mp4(source_.head()) && !is_riff(source_.head());
  link_.bytes_passed_over = is_known ? std::max<std::int64_t>(packet_->pos - link_.packet_end, 0) : 0;
  link_.packet_end = packet_->pos >= 0 ? packet_->pos + packet_->size : -1;
  return packet_.get();
}

// Returns false at the part's end.
bool Demuxer::read_own_packet() {
  while (read_packet()) {
    AVStream* stream = link_.format->streams[packet_->stream_index];
    const std::optional<double> time = seconds_in(*stream, packet_->pts);
    if (stream == link_.stream) {
      link_.successors.see_current(time);
      if (stream->codecpar->codec_id == link_.codec) return true;
      link_.held_back.push_back(own(ffmpeg().av_packet_clone(packet_.get())));
      link_.successor = stream;
      return false;
    }
    // A track that was asked for is waited for, however late it starts.
    if (!clock_may_jump() || !is_audio(stream) || (chosen_track_ && !link_.has_given_packet)) continue;
    link_.successors.see_other(*packet_, time);
    if (find_successor(/*input_has_ended=*/false)) return false;
  }
  link_.has_ended = stopped() || !find_successor(/*input_has_ended=*/true);
  return false;
}

// Reads a packet of any stream, and returns false at the link's end.
bool Demuxer::read_packet() {
  while (!stopped()) {
    ffmpeg().av_packet_unref(packet_.get());
    const int status = ffmpeg().av_read_frame(link_.format.get(), packet_.get());
    if (status == AVERROR(EAGAIN)) continue;
    if (status < 0) {
      if (!stopped() && link_.stream != nullptr) early_end_ = explain_end(status);
      break;
    }
    const AVStream& stream = *link_.format->streams[packet_->stream_index];
    if (const std::optional<double> time = seconds_in(stream, packet_->pts)) {
      link_.reached = std::max(link_.reached, *time + seconds_in(stream, packet_->duration).value_or(0));
      if (!link_.first_stamp) link_.first_stamp = {stream.index, *time};
      const auto [first_stream, first_time] = *link_.first_stamp;
      if (!link_.has_given_packet && stream.index == first_stream) link_.lead_in = std::max(*time - first_time, 0.0);
    }
    if (packet_->size > 0) return true;  // The decoder would take an empty packet for the end.
  }
  return false;
}

// Of several new streams it takes the one in the same language, or else the one at the same place in their order.
bool Demuxer::find_successor(bool input_has_ended) {
  const std::vector<int> candidates = link_.successors.candidates(input_has_ended);
  if (candidates.empty()) return false;
  const std::string language = tag_of(*link_.stream, "language");
  auto found = std::ranges::find_if(candidates, [&](int index) {
    return is_same_language(language, tag_of(*link_.format->streams[index], "language"));
  });
  if (found == candidates.end())
    found = candidates.begin() + std::min<std::ptrdiff_t>(chosen_track_.value_or(1), std::ssize(candidates)) - 1;
  link_.successor = link_.format->streams[*found];
  link_.held_back = link_.successors.switch_to(*found);
  return true;
}

Demuxer::Part Demuxer::next_part() {
  if (link_.successor != nullptr) {
    use(std::exchange(link_.successor, nullptr));
    return Part::same_clock;
  }
  while (source_.next_link()) {
    const bool ended_early = !std::exchange(early_end_, "").empty();
    broken_links_ += ended_early ? 1 : 0;
    // What is left may be only a tag that was appended to the file.
    const std::int64_t tag_bytes = id3_tag_length(source_.head());
    try {
      open_link();
      return Part::new_clock;
    } catch (const Error&) {
      if (tag_bytes == 0 || source_.position() > tag_bytes + kHeadBytes) ++broken_links_;
    }
  }
  return Part::none;
}

bool Demuxer::next_has_arrived() const {
  return !link_.held_back.empty() ||
         (bytes_->buf_end - bytes_->buf_ptr) + source_.available() >= std::max(packet_->size, 1);
}

std::string Demuxer::explain_end(int status) const {
  if (bytes_->error < 0 && bytes_->error != AVERROR_EOF) return "unreadable (" + describe_status(bytes_->error) + ")";
  if (source_.lacks_announced_bytes()) return "cut off";
  if (duration_is_stated() && link_.reached > 0)
    return link_.reached + kDurationTolerance < find_duration() ? "cut off" : "";
  return status == AVERROR_EOF ? "" : "cut off or damaged";
}

}  // namespace myna
