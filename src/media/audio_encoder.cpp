#include "media/audio_encoder.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <vector>

#include "core/error.h"
#include "media/byte_sink.h"
#include "media/ffmpeg.h"
#include "media/mono_resampler.h"
#include "media/pcm.h"

namespace myna {
namespace {

struct FormatTraits {
  const char* container;
  const char* encoder;
  AVSampleFormat sample_type;
  std::string_view media_type;
};

// In the order of AudioFormat.
constexpr auto kFormats = std::to_array<FormatTraits>({
    {"mp3", "libmp3lame", AV_SAMPLE_FMT_FLTP, "audio/mpeg"},
    {"ogg", "libopus", AV_SAMPLE_FMT_FLT, "audio/ogg"},
    {"adts", "aac", AV_SAMPLE_FMT_FLTP, "audio/aac"},
    {"flac", "flac", AV_SAMPLE_FMT_S16, "audio/flac"},
    {"wav", "pcm_s16le", AV_SAMPLE_FMT_S16, "audio/wav"},
    {"s16le", "pcm_s16le", AV_SAMPLE_FMT_S16, "audio/pcm"},
});

FormatTraits traits_of(AudioFormat format) { return kFormats.at(static_cast<std::size_t>(format)); }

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

Owned<AVCodecContext> open_encoder(const AudioEncoderOptions& options) {
  const FormatTraits traits = traits_of(options.format);
  const AVCodec* encoder = ffmpeg().avcodec_find_encoder_by_name(traits.encoder);
  require(encoder != nullptr, "cannot write {}: this FFmpeg was built without {}", name_of(options.format),
          traits.encoder);
  const int rate = nearest_allowed_rate(*encoder, options.output_rate != 0 ? options.output_rate : options.rate);
  Owned<AVCodecContext> codec = own(ffmpeg().avcodec_alloc_context3(encoder));
  codec->sample_fmt = traits.sample_type;
  codec->sample_rate = rate;
  codec->time_base = {1, rate};
  codec->bit_rate = bit_rate_for(rate);
  ffmpeg().av_channel_layout_default(&codec->ch_layout, 1);
  check_status(ffmpeg().avcodec_open2(codec.get(), encoder, nullptr),
               fmt::format("write {} at {} Hz", name_of(options.format), rate));
  return codec;
}

struct OutputDeleter {
  void operator()(AVFormatContext* output) const { ffmpeg().avformat_free_context(output); }
};

}  // namespace

class AudioEncoder::Muxer {
 public:
  explicit Muxer(const AudioEncoderOptions& options)
      : codec_(open_encoder(options)), resampler_(options.rate, codec_->sample_rate), sink_(!options.streamed) {
    AVFormatContext* output = nullptr;
    check(ffmpeg().avformat_alloc_output_context2(&output, nullptr, traits_of(options.format).container, nullptr));
    output_.reset(output);
    output->pb = sink_.context();
    output->flags |= AVFMT_FLAG_BITEXACT;  // No version tags or random serial numbers.
    AVStream* stream = ffmpeg().avformat_new_stream(output, nullptr);
    if (stream == nullptr) throw std::bad_alloc();
    check(ffmpeg().avcodec_parameters_from_context(stream->codecpar, codec_.get()));

    AVDictionary* settings = nullptr;
    if (options.streamed) {
      ffmpeg().av_dict_set(&settings, "page_duration", "60000", 0);  // Microseconds. Ogg would hold back a second.
    } else {
      ffmpeg().av_dict_set(&settings, "rf64", "auto", 0);  // A WAV file of a long book passes 4 GB.
    }
    const int status = ffmpeg().avformat_write_header(output, &settings);
    ffmpeg().av_dict_free(&settings);
    check(status);
  }

  ByteSink& sink() { return sink_; }

  void push(std::span<const float> samples) {
    std::vector<float> clean(samples.begin(), samples.end());
    for (float& sample : clean) sample = std::isnan(sample) ? 0 : std::clamp(sample, -1.0F, 1.0F);
    add_to_frames(resampler_.convert(clean));
  }

  void finish() {
    add_to_frames(resampler_.flush());
    encode_pending();
    encode(nullptr);
    check(ffmpeg().av_write_trailer(output_.get()));
  }

 private:
  void add_to_frames(std::span<const float> samples) {
    for (const float sample : samples) {
      pending_.push_back(sample);
      if (std::ssize(pending_) == codec_->frame_size) encode_pending();
    }
    if (codec_->frame_size == 0) encode_pending();  // PCM has no frames to wait for.
  }

  void encode_pending() {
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
  void encode(const AVFrame* frame) {
    check(ffmpeg().avcodec_send_frame(codec_.get(), frame));
    while (true) {
      const int status = ffmpeg().avcodec_receive_packet(codec_.get(), packet_.get());
      if (status == AVERROR(EAGAIN) || status == AVERROR_EOF) return;
      check(status);
      ffmpeg().av_packet_rescale_ts(packet_.get(), codec_->time_base, output_->streams[0]->time_base);
      check(ffmpeg().av_write_frame(output_.get(), packet_.get()));
    }
  }

  Owned<AVCodecContext> codec_;
  MonoResampler resampler_;
  ByteSink sink_;
  Owned<AVPacket> packet_ = own(ffmpeg().av_packet_alloc());
  std::unique_ptr<AVFormatContext, OutputDeleter> output_;
  std::vector<float> pending_;  // Less than the encoder's frame.
  std::int64_t encoded_ = 0;
};

std::optional<AudioFormat> audio_format_named(std::string_view name) {
  const auto* found = std::ranges::find(kAudioFormatNames, name);
  if (found == kAudioFormatNames.end()) return std::nullopt;
  return static_cast<AudioFormat>(found - kAudioFormatNames.begin());
}

std::string_view media_type(AudioFormat format) { return traits_of(format).media_type; }

AudioEncoder::AudioEncoder(const AudioEncoderOptions& options) : muxer_(std::make_unique<Muxer>(options)) {}
AudioEncoder::AudioEncoder(AudioEncoder&&) noexcept = default;
AudioEncoder& AudioEncoder::operator=(AudioEncoder&&) noexcept = default;
AudioEncoder::~AudioEncoder() = default;

void AudioEncoder::push(std::span<const float> samples) { muxer_->push(samples); }
std::string AudioEncoder::take() { return muxer_->sink().take(); }
const std::string& AudioEncoder::final_header() const { return muxer_->sink().header(); }

std::string AudioEncoder::finish() {
  muxer_->finish();
  return take();
}

}  // namespace myna
