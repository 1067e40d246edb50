#include "media/muxer.h"

#include <new>

#include "media/packet_encoder.h"

namespace myna {
namespace {

void check(int status) { check_status(status, "encode audio"); }

}  // namespace

Muxer::Muxer(const AudioEncoderOptions& options, const AVCodecContext& codec)
    : options_(options), sample_time_(codec.time_base), sink_(!options.streamed) {
  AVFormatContext* output = nullptr;
  check(ffmpeg().avformat_alloc_output_context2(&output, nullptr, traits_of(options.format).container, nullptr));
  output_.reset(output);
  output->pb = sink_.context();
  output->flags |= AVFMT_FLAG_BITEXACT;  // No version tags or random serial numbers.
  AVStream* stream = ffmpeg().avformat_new_stream(output, nullptr);
  if (stream == nullptr) throw std::bad_alloc();
  check(ffmpeg().avcodec_parameters_from_context(stream->codecpar, &codec));
}

// Each container takes only the settings that it knows.
void Muxer::start(Settings more) {
  AVDictionary* settings = nullptr;
  const auto set = [&settings](const char* key, const char* value) { ffmpeg().av_dict_set(&settings, key, value, 0); };
  if (options_.streamed) {
    set("page_duration", "60000");  // Microseconds. Ogg would hold back a second.
    // An MP4 that cannot go back to its index has one in each fragment.
    set("movflags", "empty_moov+default_base_moof");
    set("frag_duration", "100000");
  } else if (!options_.is_short) {
    set("rf64", "auto");  // A WAV file of a long book passes 4 GB.
  }
  if (options_.format == AudioFormat::m4b) set("brand", "M4B ");
  for (const auto& [key, value] : more) set(key, value);
  const int status = ffmpeg().avformat_write_header(output_.get(), &settings);
  ffmpeg().av_dict_free(&settings);
  check(status);
}

void Muxer::write(AVPacket& packet) {
  ffmpeg().av_packet_rescale_ts(&packet, sample_time_, output_->streams[packet.stream_index]->time_base);
  check(ffmpeg().av_write_frame(output_.get(), &packet));
}

void Muxer::finish() { check(ffmpeg().av_write_trailer(output_.get())); }

}  // namespace myna
