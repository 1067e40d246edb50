#pragma once

extern "C" {
#include <libavcodec/avcodec.h>
#include <libavformat/avformat.h>
#include <libavutil/tx.h>
#include <libswresample/swresample.h>
}

#include <memory>
#include <new>
#include <string>
#include <string_view>

#include "core/platform/libraries.h"
#include "core/shared_library.h"

// FFmpeg 7.1 added avcodec_get_supported_config, and FFmpeg 9 removed the fields of AVCodec that it replaces.
#define MYNA_FFMPEG_HAS_SUPPORTED_CONFIG (LIBAVCODEC_VERSION_INT >= AV_VERSION_INT(61, 13, 100))

namespace myna {

// The part of FFmpeg that Myna calls. It is not linked, because a distribution's build needs over a hundred other
// libraries, and loading them would delay every start of the program.
struct Ffmpeg {
  Ffmpeg() { av_log_set_level(AV_LOG_QUIET); }

  // The suffix is FFmpeg's --build-suffix, which is empty except in the portable wheel.
  SharedLibrary util{library_file_name("avutil" MYNA_FFMPEG_SUFFIX, LIBAVUTIL_VERSION_MAJOR)};
  MYNA_IMPORT(util, av_channel_layout_channel_from_index);
  MYNA_IMPORT(util, av_channel_layout_default);
  MYNA_IMPORT(util, av_dict_free);
  MYNA_IMPORT(util, av_dict_get);
  MYNA_IMPORT(util, av_dict_set);
  MYNA_IMPORT(util, av_frame_alloc);
  MYNA_IMPORT(util, av_frame_free);
  MYNA_IMPORT(util, av_frame_get_buffer);
  MYNA_IMPORT(util, av_free);
  MYNA_IMPORT(util, av_log_set_level);
  MYNA_IMPORT(util, av_malloc);
  MYNA_IMPORT(util, av_strerror);
  MYNA_IMPORT(util, av_tx_init);
  MYNA_IMPORT(util, av_tx_uninit);

  SharedLibrary resample{library_file_name("swresample" MYNA_FFMPEG_SUFFIX, LIBSWRESAMPLE_VERSION_MAJOR)};
  MYNA_IMPORT(resample, swr_alloc_set_opts2);
  MYNA_IMPORT(resample, swr_convert);
  MYNA_IMPORT(resample, swr_free);
  MYNA_IMPORT(resample, swr_get_out_samples);
  MYNA_IMPORT(resample, swr_init);

  SharedLibrary codec{library_file_name("avcodec" MYNA_FFMPEG_SUFFIX, LIBAVCODEC_VERSION_MAJOR)};
  MYNA_IMPORT(codec, av_new_packet);
  MYNA_IMPORT(codec, av_packet_alloc);
  MYNA_IMPORT(codec, av_packet_clone);
  MYNA_IMPORT(codec, av_packet_free);
  MYNA_IMPORT(codec, av_packet_rescale_ts);
  MYNA_IMPORT(codec, av_packet_unref);
  MYNA_IMPORT(codec, avcodec_alloc_context3);
  MYNA_IMPORT(codec, avcodec_find_decoder);
  MYNA_IMPORT(codec, avcodec_find_encoder_by_name);
  MYNA_IMPORT(codec, avcodec_free_context);
  MYNA_IMPORT(codec, avcodec_get_name);
  MYNA_IMPORT(codec, avcodec_open2);
  MYNA_IMPORT(codec, avcodec_parameters_from_context);
  MYNA_IMPORT(codec, avcodec_parameters_to_context);
  MYNA_IMPORT(codec, avcodec_receive_frame);
  MYNA_IMPORT(codec, avcodec_receive_packet);
  MYNA_IMPORT(codec, avcodec_send_frame);
  MYNA_IMPORT(codec, avcodec_send_packet);
#if MYNA_FFMPEG_HAS_SUPPORTED_CONFIG
  MYNA_IMPORT(codec, avcodec_get_supported_config);
#endif

  SharedLibrary format{library_file_name("avformat" MYNA_FFMPEG_SUFFIX, LIBAVFORMAT_VERSION_MAJOR)};
  MYNA_IMPORT(format, av_find_best_stream);
  MYNA_IMPORT(format, av_find_input_format);
  MYNA_IMPORT(format, av_probe_input_buffer2);
  MYNA_IMPORT(format, av_read_frame);
  MYNA_IMPORT(format, av_write_frame);
  MYNA_IMPORT(format, av_write_trailer);
  MYNA_IMPORT(format, avformat_alloc_context);
  MYNA_IMPORT(format, avformat_alloc_output_context2);
  MYNA_IMPORT(format, avformat_close_input);
  MYNA_IMPORT(format, avformat_find_stream_info);
  MYNA_IMPORT(format, avformat_free_context);
  MYNA_IMPORT(format, avformat_new_stream);
  MYNA_IMPORT(format, avformat_open_input);
  MYNA_IMPORT(format, avformat_write_header);
  MYNA_IMPORT(format, avio_alloc_context);
  MYNA_IMPORT(format, avio_context_free);
  MYNA_IMPORT(format, avio_flush);
};

// The first call loads the libraries.
const Ffmpeg& ffmpeg();

std::string describe_status(int status);

// Returns `status`, unless it is an error: "cannot <action>: <cause>".
int check_status(int status, std::string_view action);

struct FfmpegDeleter {
  void operator()(AVCodecContext* codec) const { ffmpeg().avcodec_free_context(&codec); }
  void operator()(AVFormatContext* input) const { ffmpeg().avformat_close_input(&input); }
  void operator()(AVFrame* frame) const { ffmpeg().av_frame_free(&frame); }
  void operator()(AVPacket* packet) const { ffmpeg().av_packet_free(&packet); }
  void operator()(AVTXContext* transform) const { ffmpeg().av_tx_uninit(&transform); }
  void operator()(AVComplexFloat* numbers) const { ffmpeg().av_free(numbers); }
  void operator()(SwrContext* resampler) const { ffmpeg().swr_free(&resampler); }
  void operator()(AVIOContext* bytes) const {
    ffmpeg().av_free(bytes->buffer);
    ffmpeg().avio_context_free(&bytes);
  }
};

template <class Object>
using Owned = std::unique_ptr<Object, FfmpegDeleter>;

// Takes over what an allocating function returned.
template <class Object>
Owned<Object> own(Object* object) {
  if (object == nullptr) throw std::bad_alloc();
  return Owned<Object>(object);
}

}  // namespace myna
