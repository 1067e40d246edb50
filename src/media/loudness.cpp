#include "media/loudness.h"

#include <cstdint>  // FFmpeg's headers need its macros.

extern "C" {
#include <libavfilter/avfilter.h>
#include <libavfilter/buffersink.h>
#include <libavfilter/buffersrc.h>
}

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstring>
#include <functional>
#include <memory>
#include <new>
#include <string>

#include "core/error.h"
#include "media/ffmpeg.h"

namespace myna {
namespace {

// This library needs many more than the others do, so only audiobooks load it.
struct Avfilter {
  SharedLibrary library{library_file_name("avfilter" MYNA_FFMPEG_SUFFIX, LIBAVFILTER_VERSION_MAJOR)};
  MYNA_IMPORT(library, av_buffersink_get_frame);
  MYNA_IMPORT(library, av_buffersrc_write_frame);
  MYNA_IMPORT(library, avfilter_get_by_name);
  MYNA_IMPORT(library, avfilter_graph_alloc);
  MYNA_IMPORT(library, avfilter_graph_config);
  MYNA_IMPORT(library, avfilter_graph_create_filter);
  MYNA_IMPORT(library, avfilter_graph_free);
  MYNA_IMPORT(library, avfilter_link);
};

const Avfilter& avfilter() {
  static const Avfilter library;
  return library;
}

void check(int status) { check_status(status, "even out the loudness"); }

double amplitude_of(double decibels) { return std::pow(10, decibels / 20); }

// One of FFmpeg's filters that work on doubles, between a source and a sink.
class Filter {
 public:
  Filter(const char* name, const std::string& settings, int rate) : rate_(rate) {
    if (!graph_) throw std::bad_alloc();
    graph_->nb_threads = 1;
    source_ = add("abuffer", fmt::format("sample_fmt=dbl:channel_layout=mono:sample_rate={}", rate).c_str());
    AVFilterContext* filter = add(name, settings.c_str());
    sink_ = add("abuffersink", nullptr);
    check(avfilter().avfilter_link(source_, 0, filter, 0));
    check(avfilter().avfilter_link(filter, 0, sink_, 0));
    check(avfilter().avfilter_graph_config(graph_.get(), nullptr));
  }

  // `take` gets each frame that comes out. It may overwrite the samples that have gone in.
  void run(std::span<const float> samples, double gain, const std::function<void(const AVFrame&)>& take) {
    for (std::size_t at = 0; at < samples.size(); at += rate_) {
      const auto second = samples.subspan(at, std::min<std::size_t>(rate_, samples.size() - at));
      const Owned<AVFrame> frame = own(ffmpeg().av_frame_alloc());
      frame->format = AV_SAMPLE_FMT_DBL;
      frame->sample_rate = rate_;
      frame->nb_samples = static_cast<int>(second.size());
      frame->pts = static_cast<std::int64_t>(at);
      ffmpeg().av_channel_layout_default(&frame->ch_layout, 1);
      check(ffmpeg().av_frame_get_buffer(frame.get(), 0));
      std::ranges::transform(second, reinterpret_cast<double*>(frame->data[0]),
                             [gain](float sample) { return std::isfinite(sample) ? gain * sample : 0; });
      feed(frame.get(), take);
    }
    feed(nullptr, take);
  }

 private:
  struct GraphDeleter {
    void operator()(AVFilterGraph* graph) const { avfilter().avfilter_graph_free(&graph); }
  };

  AVFilterContext* add(const char* name, const char* settings) {
    const AVFilter* kind = avfilter().avfilter_get_by_name(name);
    require(kind != nullptr, "cannot even out the loudness: this FFmpeg was built without {}", name);
    AVFilterContext* filter = nullptr;
    check(avfilter().avfilter_graph_create_filter(&filter, kind, name, settings, nullptr, graph_.get()));
    return filter;
  }

  // A null frame ends the input.
  void feed(const AVFrame* frame, const std::function<void(const AVFrame&)>& take) {
    check(avfilter().av_buffersrc_write_frame(source_, frame));
    while (true) {
      const Owned<AVFrame> output = own(ffmpeg().av_frame_alloc());
      const int status = avfilter().av_buffersink_get_frame(sink_, output.get());
      if (status == AVERROR(EAGAIN) || status == AVERROR_EOF) return;
      check(status);
      take(*output);
    }
  }

  int rate_;
  std::unique_ptr<AVFilterGraph, GraphDeleter> graph_{avfilter().avfilter_graph_alloc()};
  AVFilterContext *source_ = nullptr, *sink_ = nullptr;
};

// The filter notes on each frame the loudness of all that it has had so far.
double loudness_of(std::span<const float> samples, int rate) {
  double loudness = kBookLoudness;
  Filter("ebur128", "metadata=1", rate).run(samples, 1, [&loudness](const AVFrame& frame) {
    if (const AVDictionaryEntry* entry = ffmpeg().av_dict_get(frame.metadata, "lavfi.r128.I", nullptr, 0)) {
      std::from_chars(entry->value, entry->value + std::strlen(entry->value), loudness);
    }
  });
  return loudness;
}

}  // namespace

void level_speech(std::span<float> samples, int rate) {
  constexpr double kMostGain = 30;  // Decibels. What needs more is not speech, and must not become a roar.
  ffmpeg();                         // It silences the log.
  const double gain = amplitude_of(std::min(kMostGain, kBookLoudness - loudness_of(samples, rate)));
  std::span<float> rest = samples;
  Filter limiter("alimiter", fmt::format("limit={:.4f}:level=0", amplitude_of(kBookPeakLevel)), rate);
  limiter.run(samples, gain, [&rest](const AVFrame& frame) {
    const std::size_t count = std::min<std::size_t>(frame.nb_samples, rest.size());
    std::copy_n(reinterpret_cast<const double*>(frame.data[0]), count, rest.begin());
    rest = rest.subspan(count);
  });
}

}  // namespace myna
