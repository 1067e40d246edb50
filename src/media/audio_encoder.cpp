#include "media/audio_encoder.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

#include "core/error.h"
#include "media/ffmpeg.h"

namespace myna {
namespace {

struct FormatNames {
  const char* container;
  const char* encoder;
  std::string_view media_type;
};

// In the order of AudioFormat.
constexpr std::array kFormats = {FormatNames{.container = "mp3", .encoder = "libmp3lame", .media_type = "audio/mpeg"}};

FormatNames names_of(AudioFormat format) { return kFormats.at(static_cast<std::size_t>(format)); }

struct MemoryOutputDeleter {
  void operator()(AVFormatContext* output) const {
    std::uint8_t* bytes = nullptr;
    ffmpeg().avio_close_dyn_buf(output->pb, &bytes);
    ffmpeg().av_free(bytes);
    ffmpeg().avformat_free_context(output);
  }
};

Owned<AVCodecContext> open_encoder(const AudioEncoderOptions& options) {
  const FormatNames names = names_of(options.format);
  const AVCodec* encoder = ffmpeg().avcodec_find_encoder_by_name(names.encoder);
  require(encoder != nullptr, "cannot write {}: this FFmpeg was built without {}", names.container, names.encoder);
  Owned<AVCodecContext> codec = own(ffmpeg().avcodec_alloc_context3(encoder));
  codec->sample_fmt = AV_SAMPLE_FMT_FLTP;
  codec->sample_rate = options.rate;
  codec->time_base = {1, options.rate};
  codec->bit_rate = options.bit_rate;
  ffmpeg().av_channel_layout_default(&codec->ch_layout, 1);
  check_status(ffmpeg().avcodec_open2(codec.get(), encoder, nullptr),
               fmt::format("write {} at {} Hz and {} bits a second", names.container, options.rate, options.bit_rate));
  return codec;
}

void check(int status) { check_status(status, "encode audio"); }

}  // namespace

class AudioEncoder::Muxer {
 public:
  explicit Muxer(const AudioEncoderOptions& options)
      : codec_(open_encoder(options)), packet_(own(ffmpeg().av_packet_alloc())) {
    AVFormatContext* output = nullptr;
    check(ffmpeg().avformat_alloc_output_context2(&output, nullptr, names_of(options.format).container, nullptr));
    output_.reset(output);
    check(ffmpeg().avio_open_dyn_buf(&output->pb));
    AVStream* stream = ffmpeg().avformat_new_stream(output, nullptr);
    if (stream == nullptr) throw std::bad_alloc();
    check(ffmpeg().avcodec_parameters_from_context(stream->codecpar, codec_.get()));
    check(ffmpeg().avformat_write_header(output, nullptr));
  }

  void push(std::span<const float> samples) {
    for (const float sample : samples) {
      pending_.push_back(std::isnan(sample) ? 0 : std::clamp(sample, -1.0F, 1.0F));
      if (std::ssize(pending_) == codec_->frame_size) encode_pending();
    }
  }

  std::string finish() {
    if (!pending_.empty()) encode_pending();
    encode(nullptr);
    check(ffmpeg().av_write_trailer(output_.get()));
    std::uint8_t* bytes = nullptr;
    const int size = ffmpeg().avio_get_dyn_buf(output_->pb, &bytes);
    return {bytes, bytes + size};
  }

 private:
  void encode_pending() {
    const Owned<AVFrame> frame = own(ffmpeg().av_frame_alloc());
    frame->format = codec_->sample_fmt;
    frame->ch_layout = codec_->ch_layout;
    frame->nb_samples = static_cast<int>(pending_.size());
    frame->pts = encoded_;
    check(ffmpeg().av_frame_get_buffer(frame.get(), 0));
    std::ranges::copy(pending_, reinterpret_cast<float*>(frame->data[0]));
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
  Owned<AVPacket> packet_;
  std::unique_ptr<AVFormatContext, MemoryOutputDeleter> output_;
  std::vector<float> pending_;  // Less than the encoder's frame.
  std::int64_t encoded_ = 0;
};

std::string_view media_type(AudioFormat format) { return names_of(format).media_type; }

AudioEncoder::AudioEncoder(const AudioEncoderOptions& options) : muxer_(std::make_unique<Muxer>(options)) {}
AudioEncoder::AudioEncoder(AudioEncoder&&) noexcept = default;
AudioEncoder& AudioEncoder::operator=(AudioEncoder&&) noexcept = default;
AudioEncoder::~AudioEncoder() = default;

void AudioEncoder::push(std::span<const float> samples) { muxer_->push(samples); }
std::string AudioEncoder::finish() { return muxer_->finish(); }

}  // namespace myna
