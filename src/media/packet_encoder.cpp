#include "media/packet_encoder.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <utility>

#include "core/error.h"
#include "media/pcm.h"

namespace myna {
namespace {

// In the order of AudioFormat.
constexpr auto kFormats = std::to_array<FormatTraits>({
    {"mp3", "libmp3lame", AV_SAMPLE_FMT_FLTP, "audio/mpeg"},
    {"ogg", "libopus", AV_SAMPLE_FMT_FLT, "audio/ogg"},
    {"adts", "aac", AV_SAMPLE_FMT_FLTP, "audio/aac"},
    {"ipod", "aac", AV_SAMPLE_FMT_FLTP, "audio/mp4"},
    {"ipod", "aac", AV_SAMPLE_FMT_FLTP, "audio/mp4"},
    {"flac", "flac", AV_SAMPLE_FMT_S16, "audio/flac"},
    {"wav", "pcm_s16le", AV_SAMPLE_FMT_S16, "audio/wav"},
    {"s16le", "pcm_s16le", AV_SAMPLE_FMT_S16, "audio/pcm"},
});

std::string_view name_of(AudioFormat format) { return kAudioFormatNames.at(static_cast<std::size_t>(format)); }

void check(int status) { check_status(status, "encode audio"); }

// The list ends with a zero. It is null if the encoder takes any rate.
const int* allowed_rates(const AVCodec& encoder) {
#if MYNA_FFMPEG_HAS_SUPPORTED_CONFIG
  const void* rates = nullptr;
  check(ffmpeg().avcodec_get_supported_config(nullptr, &encoder, AV_CODEC_CONFIG_SAMPLE_RATE, 0, &rates, nullptr));
  return static_cast<const int*>(rates);
#else
  return encoder.supported_samplerates;
#endif
}

int nearest_allowed_rate(const AVCodec& encoder, int wanted) {
  std::vector<int> rates;
  for (const int* rate = allowed_rates(encoder); rate != nullptr && *rate != 0; ++rate) rates.push_back(*rate);
  if (rates.empty()) return wanted;
  std::ranges::sort(rates);
  return *std::lower_bound(rates.begin(), rates.end() - 1, wanted);
}

// Two bits a sample, rounded up to a bit rate that MP3 has.
int bit_rate_for(int rate) {
  constexpr int kStep = 16000;
  return (2 * rate + kStep - 1) / kStep * kStep;
}

// Encoders would quietly take another bit rate than one that they cannot meet.
int checked_bit_rate(const AudioEncoderOptions& options, const AVCodec& encoder, int rate) {
  if (options.bit_rate == 0) return bit_rate_for(rate);
  const std::string_view name = name_of(options.format);
  require(!is_lossless(options.format), "{} is lossless, and so takes no bit rate", name);
  if (encoder.id == AV_CODEC_ID_MP3) {
    std::vector<int> steps{32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320};
    if (rate < 32000) steps = {8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160};
    if (rate < 16000) std::erase_if(steps, [](int step) { return step > 64; });
    require(std::ranges::count(steps, options.bit_rate / 1000.0) > 0, "mp3 at {} Hz takes {} kbit/s, not {:g}", rate,
            fmt::join(steps, ", "), options.bit_rate / 1000.0);
  }
  const int most = encoder.id == AV_CODEC_ID_AAC ? 6 * rate : encoder.id == AV_CODEC_ID_OPUS ? 256000 : 320000;
  require(options.bit_rate <= most, "{} at {} Hz takes at most {} kbit/s, not {:g}", name, rate, most / 1000,
          options.bit_rate / 1000.0);
  return options.bit_rate;
}

const AVCodec* encoder_for(AudioFormat format) {
  const char* name = traits_of(format).encoder;
  const AVCodec* encoder = ffmpeg().avcodec_find_encoder_by_name(name);
  require(encoder != nullptr, "cannot write {}: this FFmpeg was built without {}", name_of(format), name);
  return encoder;
}

Owned<AVCodecContext> open_encoder(const AudioEncoderOptions& options) {
  const AVCodec* encoder = encoder_for(options.format);
  const int rate = nearest_allowed_rate(*encoder, options.output_rate != 0 ? options.output_rate : options.rate);
  Owned<AVCodecContext> codec = own(ffmpeg().avcodec_alloc_context3(encoder));
  codec->sample_fmt = traits_of(options.format).sample_type;
  codec->sample_rate = rate;
  codec->time_base = {1, rate};
  codec->bit_rate = checked_bit_rate(options, *encoder, rate);
  ffmpeg().av_channel_layout_default(&codec->ch_layout, 1);
  // AAC's thorough search takes twice the time, and pays only where bits are scarce.
  AVDictionary* settings = nullptr;
  if (codec->bit_rate >= 2 * std::int64_t{rate}) ffmpeg().av_dict_set(&settings, "aac_coder", "fast", 0);
  const int status = ffmpeg().avcodec_open2(codec.get(), encoder, &settings);
  ffmpeg().av_dict_free(&settings);
  check_status(status, fmt::format("write {} at {} Hz", name_of(options.format), rate));
  return codec;
}

}  // namespace

FormatTraits traits_of(AudioFormat format) { return kFormats.at(static_cast<std::size_t>(format)); }

bool has_rate(AudioFormat format, int rate) { return nearest_allowed_rate(*encoder_for(format), rate) == rate; }

PacketEncoder::PacketEncoder(const AudioEncoderOptions& options, Sink sink)
    : codec_(open_encoder(options)), resampler_(options.rate, codec_->sample_rate), sink_(std::move(sink)) {}

void PacketEncoder::push(std::span<const float> samples) {
  std::vector<float> clean(samples.begin(), samples.end());
  for (float& sample : clean) sample = std::isnan(sample) ? 0 : std::clamp(sample, -1.0F, 1.0F);
  add_to_frames(resampler_.convert(clean));
}

void PacketEncoder::finish() {
  add_to_frames(resampler_.flush());
  encode_pending();
  encode(nullptr);
}

void PacketEncoder::add_to_frames(std::span<const float> samples) {
  for (const float sample : samples) {
    pending_.push_back(sample);
    if (std::ssize(pending_) == codec_->frame_size) encode_pending();
  }
  if (codec_->frame_size == 0) encode_pending();  // PCM has no frames to wait for.
}

void PacketEncoder::encode_pending() {
  if (pending_.empty()) return;
  const Owned<AVFrame> frame = own(ffmpeg().av_frame_alloc());
  frame->format = codec_->sample_fmt;
  frame->ch_layout = codec_->ch_layout;
  frame->nb_samples = static_cast<int>(pending_.size());
  frame->pts = encoded_;
  check(ffmpeg().av_frame_get_buffer(frame.get(), 0));
  if (codec_->sample_fmt == AV_SAMPLE_FMT_S16) {
    std::ranges::copy(encode_pcm(pending_, PcmEncoding::s16le), frame->data[0]);
  } else {
    std::memcpy(frame->data[0], pending_.data(), pending_.size() * sizeof(float));
  }
  encoded_ += frame->nb_samples;
  pending_.clear();
  encode(frame.get());
}

// A null frame drains the encoder.
void PacketEncoder::encode(const AVFrame* frame) {
  check(ffmpeg().avcodec_send_frame(codec_.get(), frame));
  while (true) {
    const int status = ffmpeg().avcodec_receive_packet(codec_.get(), packet_.get());
    if (status == AVERROR(EAGAIN) || status == AVERROR_EOF) return;
    check(status);
    sink_(*packet_);
  }
}

}  // namespace myna
