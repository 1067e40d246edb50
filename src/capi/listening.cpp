// The jobs that hear audio: transcription, alignment, diarization, live captions and the detection of speech.
#include <atomic>
#include <mutex>
#include <utility>

#include "asr/output/fields.h"
#include "asr/saved/read.h"
#include "asr/windows/window.h"
#include "capi/job.h"
#include "capi/model.h"
#include "capi/orders.h"
#include "core/files.h"
#include "media/extensions.h"
#include "media/mono_resampler.h"
#include "media/samples.h"
#include "runtime/jobs/alignment.h"
#include "runtime/jobs/captioning.h"
#include "runtime/jobs/detection.h"
#include "runtime/jobs/diarization.h"

namespace myna::capi {
namespace {

// Turns segments into events and, if a format was named, into a document.
class Scribe {
 public:
  Scribe(const FormatInfo* format, const OutputOptions& options)
      : writer_(format != nullptr ? format->make_writer(options) : nullptr) {}

  Event add(Segment segment) {
    if (writer_) writer_->add(segment);
    return {MYNA_EVENT_SEGMENT, segment.text, segment.start, segment.end, std::move(segment)};
  }

  std::string finish(const RecordingSummary& summary) {
    if (!writer_) return {};
    writer_->finish(summary);
    return writer_->take();
  }

 private:
  std::unique_ptr<TranscriptWriter> writer_;
};

// A job that reads a recording as its events are taken.
template <class AnyTask>
class RecordingJob : public TaskJob<AnyTask> {
 protected:
  RecordingJob(const char* stage, const myna_model& model, AnyTask task)
      : TaskJob<AnyTask>(stage, model.scheduler, std::move(task)) {
    // Work starts now, so that one thread's jobs are batched too. A stream of unknown length could keep us waiting.
    const std::size_t stretches = this->task().audio().duration() > 0 ? AnyTask::kStretchesAhead : 0;
    for (std::size_t i = 0; i < stretches; ++i) this->task().read_ahead(this->warning_sink());
    this->info_.duration = this->task().audio().duration();
  }
};

// `AnyTask` is a Transcription or an Alignment.
template <class AnyTask>
class Transcribing final : public RecordingJob<AnyTask> {
 public:
  Transcribing(const myna_model& model, AnyTask task, Scribe scribe)
      : RecordingJob<AnyTask>("transcribe", model, std::move(task)), scribe_(std::move(scribe)) {}

 private:
  using Base = RecordingJob<AnyTask>;
  using Base::emit, Base::info_, Base::set_progress, Base::task;

  void receive(TranscriptionUpdate update) override {
    info_.language = update.language;
    info_.language_probability = update.language_probability;
    info_.duration = task().audio().duration();
    set_progress(update.progress, info_.duration);
    for (Segment& segment : update.segments) emit(scribe_.add(std::move(segment)));
  }

  void conclude() override { info_.document = scribe_.finish(task().summary()); }

  Scribe scribe_;
};

class Detecting final : public RecordingJob<AudioTask<DetectionUpdate>> {
 public:
  Detecting(const myna_model& model, AudioTask<DetectionUpdate> task)
      : RecordingJob("detect", model, std::move(task)) {}

 private:
  void receive(DetectionUpdate update) override {
    info_.duration = task().audio().duration();
    set_progress(update.progress, info_.duration);
    for (const SpeechSpan& span : update.spans) emit({.type = MYNA_EVENT_SPAN, .start = span.start, .end = span.end});
  }
};

class Diarizing final : public RecordingJob<AudioTask<DiarizationUpdate>> {
 public:
  Diarizing(const myna_model& model, AudioTask<DiarizationUpdate> task)
      : RecordingJob("diarize", model, std::move(task)) {}

 private:
  void receive(DiarizationUpdate update) override {
    info_.duration = task().audio().duration();
    set_progress(update.progress, info_.duration);
    for (const auto& [start, end, speaker, name] : update.turns)
      emit({.type = MYNA_EVENT_TURN, .text = name, .start = start, .end = end, .speaker = speaker_number(speaker)});
  }
};

class Captioning final : public TaskJob<Task<LiveUpdate>> {
 public:
  Captioning(const myna_model& model, Task<LiveUpdate> task, std::shared_ptr<SampleFeed> feed, MonoResampler resampler,
             const TranscriptionOrder& order)
      : TaskJob(nullptr, model.scheduler, std::move(task)),
        scribe_(order.format, order.request.output_options()),
        edits_(order.request.edits),
        translates_(order.request.options.translate),
        feed_(std::move(feed)),
        resampler_(std::move(resampler)) {}

  void push(std::span<const float> samples) override {
    constexpr std::size_t kLongestChunk = 1 << 16;
    const std::scoped_lock lock(input_mutex_);
    require_argument(!is_finished_, "samples came after myna_job_finish");
    check();
    for (std::size_t i = 0; i < samples.size(); i += kLongestChunk) {
      std::vector<float> chunk(std::min(kLongestChunk, samples.size() - i));
      std::ranges::transform(samples.subspan(i, chunk.size()), chunk.begin(), sound_or_silence);
      send(resampler_.convert(chunk));
    }
    task().wake();
  }

  void finish() override {
    const std::scoped_lock lock(input_mutex_);
    if (std::exchange(is_finished_, true)) return;
    check();
    send(resampler_.flush());
    feed_->close();
    task().wake();
  }

 private:
  void send(std::span<const float> samples) {
    if (samples.empty()) return;
    samples_ += std::ssize(samples);
    feed_->push({samples.begin(), samples.end()});
  }

  void receive(LiveUpdate update) override {
    info_.duration = to_seconds(samples_);
    edits_.apply(update.committed);
    for (Segment& segment : update.committed) {
      info_.language = segment.language;
      emit(scribe_.add(std::move(segment)));
    }
    if (update.tentative && *update.tentative != guess_) {
      guess_ = *update.tentative;
      emit({.type = MYNA_EVENT_GUESS, .text = guess_});
    }
  }

  void conclude() override {
    info_.duration = to_seconds(samples_);
    info_.document = scribe_.finish({.language = info_.language, .translated = translates_, .end = info_.duration});
  }

  Scribe scribe_;
  TextEdits edits_;
  bool translates_;
  std::string guess_;
  std::shared_ptr<SampleFeed> feed_;
  std::atomic<std::int64_t> samples_ = 0;

  std::mutex input_mutex_;
  MonoResampler resampler_;
  bool is_finished_ = false;
};

Script open_script(const myna_script* given) {
  const myna_script script = read_struct(&required(given, "a script"), {}, "myna_script");
  require_argument((script.path != nullptr) != (script.bytes != nullptr),
                   "expected either a script's path or its bytes");
  const std::string path = script.path != nullptr ? script.path : "";
  const std::string bytes = script.path != nullptr
                                ? blaming(MYNA_ERROR_ARGUMENT, [&] { return read_file(path, kMaxTranscriptBytes); })
                                : std::string(static_cast<const char*>(script.bytes), script.byte_count);
  try {
    return read_script(bytes, path);
  } catch (const Error& error) {
    throw Failure(MYNA_ERROR_ARGUMENT, fmt::format("{} {}", path.empty() ? "the script" : path, error.what()));
  }
}

}  // namespace
}  // namespace myna::capi

using namespace myna;
using namespace myna::capi;

myna_status myna_transcribe(myna_model* model, const myna_audio* audio, const myna_transcribe_options* options,
                            myna_job** job) {
  return giving(job, [&] {
    const auto loaded = loaded_as<LoadedRecognizer>(model, "a transcription model");
    TranscriptionOrder order;
    read_options(options, order);
    AudioInput input = open_audio(audio, order.request.reader_options());
    return new Transcribing(*model, Transcription(*model->scheduler, loaded, std::move(input), order.request),
                            {order.format, order.request.output_options()});
  });
}

myna_status myna_align(myna_model* model, const myna_audio* audio, const myna_script* script,
                       const myna_transcribe_options* options, myna_job** job) {
  return giving(job, [&] {
    const auto loaded = loaded_as<LoadedRecognizer>(model, "a transcription model");
    TranscriptionOrder order;
    read_options(options, order);
    Script text = open_script(script);
    Alignment alignment(*model->scheduler, loaded, open_audio(audio, order.request.reader_options()), std::move(text),
                        order.request);
    Scribe scribe(order.format, alignment.output_options());
    return new Transcribing(*model, std::move(alignment), std::move(scribe));
  });
}

myna_status myna_listen(myna_model* model, int32_t sample_rate, const myna_transcribe_options* options,
                        myna_job** job) {
  return giving(job, [&] {
    const auto loaded = loaded_as<LoadedRecognizer>(model, "a transcription model");
    TranscriptionOrder order{.is_live = true};
    read_options(options, order);
    MonoResampler resampler = blaming(
        MYNA_ERROR_ARGUMENT, [&] { return MonoResampler(sample_rate == 0 ? kSpeechRate : sample_rate, kSpeechRate); });
    const auto feed = std::make_shared<SampleFeed>();
    return new Captioning(
        *model,
        start_captioning(*model->scheduler, loaded, order.request.options, order.live, order.request.speakers, feed),
        feed, std::move(resampler), order);
  });
}

myna_status myna_detect_speech(myna_model* model, const myna_audio* audio, const myna_vad_options* options,
                               myna_job** job) {
  return giving(job, [&] {
    const auto vad = loaded_as<LoadedVad>(model, "a VAD model");
    DetectionOrder order;
    read_options(options, order);
    return new Detecting(*model, start_detection(*model->scheduler, vad, open_audio(audio, order.audio), order.vad));
  });
}

myna_status myna_diarize(myna_model* model, const myna_audio* audio, const myna_diarize_options* options,
                         myna_job** job) {
  return giving(job, [&] {
    const auto diarizer = loaded_as<LoadedDiarizer>(model, "a diarization model");
    DiarizationOrder order;
    read_options(options, order);
    return new Diarizing(*model,
                         start_diarization(*model->scheduler, diarizer, open_audio(audio, order.audio), order.request));
  });
}

const char* const* myna_media_extensions() {
  static constexpr auto kEndedList = [] {
    std::array<const char*, kMediaExtensions.size() + 1> list{};
    std::ranges::copy(kMediaExtensions, list.begin());
    return list;
  }();
  return kEndedList.data();
}
