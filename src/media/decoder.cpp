#include "media/decoder.h"

#include <cmath>
#include <utility>

#include "core/error.h"

namespace myna {
namespace {

// All in seconds.
constexpr double kClockJitter = 0.1;
constexpr double kLongestBroadcastGap = 10;  // In a broadcast, a longer jump is a splice between programmes.
constexpr double kLongestGap = 3600;         // Longer gaps, or more silence in all, are taken for a broken clock.
constexpr double kMostSilence = 24 * 3600;
constexpr double kWarmUp = 2;  // A decoder needs earlier packets to get later ones right.

}  // namespace

Decoder::Decoder(Demuxer& demuxer, double needed_from)
    : demuxer_(demuxer), needed_from_(needed_from), frame_(own(ffmpeg().av_frame_alloc())) {
  const AVCodecParameters& parameters = *demuxer.stream().codecpar;
  const char* name = ffmpeg().avcodec_get_name(parameters.codec_id);
  const AVCodec* decoder = ffmpeg().avcodec_find_decoder(parameters.codec_id);
  require(decoder != nullptr, "FFmpeg has no decoder for its audio (codec: {})", name);

  const std::string action = fmt::format("decode its {} audio", name);
  codec_ = own(ffmpeg().avcodec_alloc_context3(decoder));
  check_status(ffmpeg().avcodec_parameters_to_context(codec_.get(), &parameters), action);
  codec_->pkt_timebase = demuxer.stream().time_base;
  check_status(ffmpeg().avcodec_open2(codec_.get(), decoder, nullptr), action);
}

DecodedFrame Decoder::next() {
  while (true) {
    const int status = ffmpeg().avcodec_receive_frame(codec_.get(), frame_.get());
    if (status >= 0 && frame_->sample_rate > 0) break;
    if (status != AVERROR_EOF && status != AVERROR(EAGAIN) && !first_damage_) first_damage_ = position_;
    if (status == AVERROR_EOF || draining_) return {};
    if (status == AVERROR(EAGAIN)) feed();
  }
  const double rate = frame_->sample_rate;
  const double gap = gap_before(*frame_);
  position_ += gap + frame_->nb_samples / rate;
  return {.samples = frame_.get(), .silence_before = std::llround((std::exchange(skipped_, 0) + gap) * rate)};
}

void Decoder::feed() {
  const AVPacket* packet = demuxer_.next();
  while (packet != nullptr && skip(*packet)) packet = demuxer_.next();
  draining_ = packet == nullptr;
  if (ffmpeg().avcodec_send_packet(codec_.get(), packet) < 0 && !first_damage_) first_damage_ = position_;
}

// Passes over a packet that is not needed, if its exact length is known without decoding it. That takes a clock that
// counts samples, and rules out Vorbis, whose packets overlap by varying amounts.
bool Decoder::skip(const AVPacket& packet) {
  const AVRational tick = demuxer_.stream().time_base;
  const bool is_exact = tick.num == 1 && codec_->sample_rate > 0 && tick.den % codec_->sample_rate == 0 &&
                        codec_->codec_id != AV_CODEC_ID_VORBIS;
  const std::optional<double> time = demuxer_.seconds(packet.pts);
  const double length = demuxer_.seconds(packet.duration).value_or(0);
  const bool is_unneeded = position_ > kWarmUp && position_ + length < needed_from_ - kWarmUp;
  if (!is_exact || !is_unneeded || length <= 0 || !time || !origin_) return false;
  if (std::abs(*time - *origin_ - position_) > kClockJitter) return false;
  position_ += length;
  skipped_ += length;
  return true;
}

// Samples are counted, and the clock is believed only once it is clearly ahead of the count.
double Decoder::gap_before(const AVFrame& frame) {
  const std::optional<double> time = demuxer_.seconds(frame.best_effort_timestamp);
  if (!time) return 0;
  const double lead = *time - origin_.value_or(demuxer_.start().value_or(*time)) - position_;
  const double longest = demuxer_.clock_may_jump() ? kLongestBroadcastGap : kLongestGap;
  const bool is_gap = lead > kClockJitter && lead <= longest && silence_ <= kMostSilence;
  const double gap = is_gap ? lead : 0;
  if (!origin_ || std::abs(lead) > kClockJitter) origin_ = *time - position_ - gap;
  silence_ += gap;
  return gap;
}

}  // namespace myna
