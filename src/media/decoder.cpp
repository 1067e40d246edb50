#include "media/decoder.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/error.h"
#include "media/signatures.h"

namespace myna {
namespace {

// All in seconds.
constexpr double kClockJitter = 0.1;
constexpr double kShortestWord = 0.25;
constexpr double kLongestBroadcastGap = 10;  // In a broadcast, a longer jump is a splice between programmes.
constexpr double kLongestGap = 3600;         // Longer gaps, or more silence in all, are taken for a broken clock.
constexpr double kMostSilence = 24 * 3600;
constexpr double kWarmUp = 2;  // A decoder needs earlier packets to get later ones right.

constexpr std::int64_t kMostFramingBytes = 64;  // What a container puts between two packets that follow each other.

std::string_view bytes_of(const AVPacket& packet) {
  return {reinterpret_cast<const char*>(packet.data), static_cast<std::size_t>(packet.size)};
}

// The code of the sample rate in the header of an AAC frame, if the packet starts with one.
std::optional<int> adts_rate_of(const AVPacket& packet) {
  const bool is_adts = packet.size > 2 && packet.data[0] == 0xFF && (packet.data[1] & 0xF6) == 0xF0;
  return is_adts ? std::optional(packet.data[2] & 0x3C) : std::nullopt;
}

}  // namespace

Decoder::Decoder(Demuxer& demuxer, double needed_from)
    : demuxer_(demuxer), needed_from_(needed_from), frame_(own(ffmpeg().av_frame_alloc())) {
  open_codec();
}

void Decoder::open_codec() {
  const AVCodecParameters& parameters = *demuxer_.stream().codecpar;
  const char* name = ffmpeg().avcodec_get_name(parameters.codec_id);
  const AVCodec* decoder = ffmpeg().avcodec_find_decoder(parameters.codec_id);
  require(decoder != nullptr, "FFmpeg has no decoder for its audio (codec: {})", name);

  const std::string action = fmt::format("decode its {} audio", name);
  codec_ = own(ffmpeg().avcodec_alloc_context3(decoder));
  check_status(ffmpeg().avcodec_parameters_to_context(codec_.get(), &parameters), action);
  codec_->pkt_timebase = demuxer_.stream().time_base;
  check_status(ffmpeg().avcodec_open2(codec_.get(), decoder, nullptr), action);
  part_ = Part();
}

DecodedFrame Decoder::next() {
  while (!has_ended_) {
    const int status = ffmpeg().avcodec_receive_frame(codec_.get(), frame_.get());
    if (status >= 0 && frame_->sample_rate > 0) {
      const double rate = frame_->sample_rate;
      const double gap = gap_before(*frame_);
      position_ += gap + frame_->nb_samples / rate;
      return {.samples = frame_.get(), .silence_before = std::llround((std::exchange(skipped_, 0) + gap) * rate)};
    }
    if (status != AVERROR_EOF && status != AVERROR(EAGAIN) && !part_.holds_no_audio) note_damage();
    if (status == AVERROR_EOF || part_.is_draining) {
      has_ended_ = !begin_next_part();
    } else if (status == AVERROR(EAGAIN)) {
      feed();
    }
  }
  return {};
}

// A later part that cannot be decoded is damage, and not an error that would discard the earlier ones.
bool Decoder::begin_next_part() {
  while (true) {
    const int broken_links = demuxer_.broken_links();
    const Demuxer::Part part = demuxer_.next_part();
    if (demuxer_.broken_links() > broken_links) note_damage();
    if (part == Demuxer::Part::none) return false;
    if (part == Demuxer::Part::new_clock) {
      origin_.reset();
      clock_start_ = position_;
    }
    try {
      open_codec();
      return true;
    } catch (const Error&) {
      note_damage();
      while (demuxer_.next() != nullptr) continue;
    }
  }
}

void Decoder::feed() {
  AVPacket* packet = demuxer_.next();
  for (; packet != nullptr; packet = demuxer_.next()) {
    watch_for_junk(*packet);
    if (!skip(*packet)) break;
  }
  part_.is_draining = packet == nullptr;
  // A broadcast stamps only the first of several frames. FFmpeg works out the others' times, and is wrong if the sample
  // rate has changed or was unknown at the start.
  if (packet != nullptr && packet->pos < 0 && demuxer_.clock_may_jump()) packet->pts = packet->dts = AV_NOPTS_VALUE;
  if (ffmpeg().avcodec_send_packet(codec_.get(), packet) < 0 && !part_.holds_no_audio) note_damage();
}

// A bare stream has no clock that would show a loss, and FFmpeg steps over junk in it without complaint: either between
// two packets, or as part of one. Junk counts only between frames, because files are often padded at either end.
void Decoder::watch_for_junk(const AVPacket& packet) {
  constexpr std::int64_t kLargeFrameBytes = 3072;
  if (!demuxer_.is_bare_stream()) return;
  if (std::exchange(part_.follows_junk, false)) note_damage();
  const bool starts_with_frame = packet.data[0] == 0xFF;
  const bool is_tag = !starts_with_frame && has_closing_tag(bytes_of(packet));
  part_.holds_no_audio = is_tag || bytes_of(packet).find_first_not_of('\0') == std::string_view::npos;
  const std::int64_t bytes = packet.size + demuxer_.bytes_passed_over();
  if (bytes <= kLargeFrameBytes + 2 * part_.largest_packet) {
    part_.largest_packet = std::max(part_.largest_packet, bytes);
  } else {
    part_.follows_junk = part_.largest_packet > 0 && !is_tag;
  }
}

// Passes over a packet that is not needed, if its exact length is known without decoding it. That takes a clock that
// counts samples, and rules out Vorbis, whose packets overlap by varying amounts. FFmpeg gives AAC packets the length
// that they had at the first sample rate, so a change must be seen in their headers, which LATM does not allow.
bool Decoder::skip(const AVPacket& packet) {
  if (position_ >= needed_from_) return false;
  if (codec_->codec_id == AV_CODEC_ID_AAC) {
    if (!part_.first_adts_rate) part_.first_adts_rate = adts_rate_of(packet);
    if (adts_rate_of(packet) != part_.first_adts_rate || part_.rate_has_changed) return false;
  }
  const AVRational tick = demuxer_.stream().time_base;
  const bool is_exact = tick.num == 1 && codec_->sample_rate > 0 && tick.den % codec_->sample_rate == 0 &&
                        codec_->codec_id != AV_CODEC_ID_VORBIS && codec_->codec_id != AV_CODEC_ID_AAC_LATM;
  const std::optional<double> time = demuxer_.seconds(packet.pts);
  const double length = demuxer_.seconds(packet.duration).value_or(0);
  const bool is_unneeded = position_ > clock_start_ + kWarmUp && position_ + length < needed_from_ - kWarmUp;
  if (!is_exact || !is_unneeded || length <= 0 || !time || !origin_) return false;
  if (std::abs(*time - *origin_ - position_) > kClockJitter) return false;
  position_ += length;
  skipped_ += length;
  return true;
}

// Samples are counted, and the clock is believed only once it is clearly ahead of the count.
double Decoder::gap_before(const AVFrame& frame) {
  const bool is_first = part_.first_rate == 0;
  if (is_first) part_.first_rate = frame.sample_rate;
  part_.rate_has_changed |= frame.sample_rate != part_.first_rate;
  const std::optional<double> time = demuxer_.seconds(frame.best_effort_timestamp);
  // The clock that FFmpeg makes up for a bare stream may go on at the first rate.
  if (!time || (part_.rate_has_changed && demuxer_.is_bare_stream())) return 0;

  const double lead = *time - origin_.value_or(demuxer_.start().value_or(*time) - clock_start_) - position_;
  const double waited = origin_ ? 0 : demuxer_.lead_in();
  const double longest = demuxer_.clock_may_jump() ? std::min(kLongestBroadcastGap + waited, kLongestGap) : kLongestGap;
  const bool is_gap = lead > kClockJitter && lead <= longest && silence_ <= kMostSilence;
  const double gap = is_gap ? lead : 0;
  // A recorder that pauses leaves a gap too, but then the packets on both sides of it follow each other in the file.
  const bool may_be_loss = demuxer_.clock_may_jump() || demuxer_.bytes_passed_over() > kMostFramingBytes;
  if (!is_first && may_be_loss && lead > kShortestWord && lead <= kLongestGap) note_damage(lead);
  if (!origin_ || std::abs(lead) > kClockJitter) origin_ = *time - position_ - gap;
  silence_ += gap;
  return gap;
}

void Decoder::note_damage(double gap) {
  if (damage_.places == 0) damage_ = {.places = 1, .first = position_, .first_gap = gap};
  if (position_ > std::max(damage_.first, damage_.last) + 1) ++damage_.places;
  damage_.last = position_;
}

}  // namespace myna
