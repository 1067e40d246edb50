// The jobs that hear audio: transcription, live captions and the detection of speech.

#include <algorithm>
#include <atomic>
#include <mutex>
#include <utility>

#include "capi/audio.h"
#include "capi/job.h"
#include "capi/model.h"
#include "capi/transcribe_options.h"
#include "runtime/jobs/captioning.h"
#include "runtime/jobs/detection.h"
#include "runtime/jobs/transcription.h"

namespace myna::capi {
namespace {

double to_time(std::int64_t samples) { return static_cast<double>(samples) / kSpeechRate; }

// Turns segments into events and, if a format was named, into a document.
class Scribe {
 public:
  explicit Scribe(const TranscriptionOrder& order)
      : writer_(order.format != nullptr ? order.format->make_writer({.words = order.transcribe.word_times}) : nullptr),
        translates_(order.transcribe.translate) {}

  Event add(Segment segment) {
    if (writer_) writer_->add(segment);
    return {MYNA_EVENT_SEGMENT, segment.text, segment.start, segment.end, std::move(segment)};
  }

  void finish(JobInfo& info, double offset) {
    if (!writer_) return;
    const double start = info.duration > 0 ? offset : 0;  // An offset past the end is no place in the recording.
    writer_->finish({.language = info.language,
                     .language_probability = static_cast<float>(info.language_probability),
                     .translated = translates_,
                     .start = start,
                     .end = start + info.duration});
    info.document = writer_->take();
  }

 private:
  std::unique_ptr<TranscriptWriter> writer_;
  bool translates_;
};

// A job that reads a recording as its events are taken.
template <class Output>
class RecordingJob : public TaskJob<Output> {
 protected:
  RecordingJob(const char* stage, const myna_model& model, Task<Output> task, std::shared_ptr<AudioFeed> feed,
               std::unique_ptr<AudioInput> audio)
      : TaskJob<Output>(stage, model.scheduler, std::move(task)),
        audio_(std::move(audio)),
        supply_(std::move(feed), [this](double seconds) { return audio_->read(seconds); }) {
    // Work starts now, so that one thread's jobs are batched too. A stream of unknown length could keep us waiting.
    const std::size_t chunks = audio_->duration() > 0 ? AudioSupply::kChunksAhead : 0;
    for (std::size_t i = 0; i < chunks && supply(); ++i) this->wake();
  }

  double offset() const { return audio_->offset(); }

 private:
  bool supply() final {
    const bool has_added = supply_.top_up();
    this->warn(audio_->take_warnings());
    this->info_.duration = audio_->duration();
    return has_added;
  }

  std::unique_ptr<AudioInput> audio_;
  AudioSupply supply_;
};

class Transcription final : public RecordingJob<TranscriptionUpdate> {
 public:
  Transcription(const myna_model& model, Task<TranscriptionUpdate> task, std::shared_ptr<AudioFeed> feed,
                std::unique_ptr<AudioInput> audio, const TranscriptionOrder& order)
      : RecordingJob("transcribe", model, std::move(task), std::move(feed), std::move(audio)), scribe_(order) {}

 private:
  void receive(TranscriptionUpdate update) override {
    info_.language = update.language;
    info_.language_probability = update.language_probability;
    set_progress(update.progress, info_.duration);
    warn(update.warnings);
    for (Segment& segment : update.segments) emit(scribe_.add(std::move(segment)));
  }

  void conclude() override { scribe_.finish(info_, offset()); }

  Scribe scribe_;
};

class Detection final : public RecordingJob<DetectionUpdate> {
 public:
  Detection(const myna_model& model, Task<DetectionUpdate> task, std::shared_ptr<AudioFeed> feed,
            std::unique_ptr<AudioInput> audio)
      : RecordingJob("detect", model, std::move(task), std::move(feed), std::move(audio)) {}

 private:
  void receive(DetectionUpdate update) override {
    set_progress(update.progress, info_.duration);
    for (const SampleSpan& span : update.spans) {
      emit({.type = MYNA_EVENT_SPAN, .start = offset() + to_time(span.begin), .end = offset() + to_time(span.end)});
    }
  }
};

class Captioning final : public TaskJob<CaptionUpdate> {
 public:
  Captioning(const myna_model& model, Task<CaptionUpdate> task, std::shared_ptr<AudioFeed> feed,
             MonoResampler resampler, const TranscriptionOrder& order)
      : TaskJob(nullptr, model.scheduler, std::move(task)),
        scribe_(order),
        feed_(std::move(feed)),
        resampler_(std::move(resampler)) {}

  void push(std::span<const float> samples) override {
    constexpr std::size_t kLongestChunk = 1 << 16;
    const std::scoped_lock lock(input_mutex_);
    require_argument(!is_finished_, "samples came after myna_job_finish");
    check();
    for (std::size_t i = 0; i < samples.size(); i += kLongestChunk) {
      send(resampler_.convert(copy_samples(samples.subspan(i, std::min(kLongestChunk, samples.size() - i)))));
    }
    wake();
  }

  void finish() override {
    const std::scoped_lock lock(input_mutex_);
    if (std::exchange(is_finished_, true)) return;
    check();
    send(resampler_.flush());
    feed_->close();
    wake();
  }

 private:
  void send(std::span<const float> samples) {
    if (samples.empty()) return;
    samples_ += std::ssize(samples);
    feed_->push({samples.begin(), samples.end()});
  }

  void receive(CaptionUpdate update) override {
    info_.duration = to_time(samples_);
    warn(update.warnings);
    for (Segment& segment : update.captions.committed) {
      info_.language = segment.language;
      emit(scribe_.add(std::move(segment)));
    }
    if (update.captions.tentative && *update.captions.tentative != guess_) {
      guess_ = *update.captions.tentative;
      emit({.type = MYNA_EVENT_GUESS, .text = guess_});
    }
  }

  void conclude() override {
    info_.duration = to_time(samples_);
    scribe_.finish(info_, 0);
  }

  Scribe scribe_;
  std::string guess_;
  std::shared_ptr<AudioFeed> feed_;
  std::atomic<std::int64_t> samples_ = 0;

  std::mutex input_mutex_;
  MonoResampler resampler_;
  bool is_finished_ = false;
};

}  // namespace
}  // namespace myna::capi

using namespace myna;
using namespace myna::capi;

myna_status myna_transcribe(myna_model* model, const myna_audio* audio, const myna_transcribe_options* options,
                            myna_job** job) {
  return giving(job, [&] {
    const auto whisper = loaded_as<LoadedWhisper>(model, "a transcription model");
    TranscriptionOrder order = read_options(options);
    std::unique_ptr<AudioInput> input = open_audio(audio, kSpeechRate);
    order.transcribe.start_time = input->offset();
    const auto feed = std::make_shared<AudioFeed>();
    return new Transcription(*model, start_transcription(*model->scheduler, whisper, order.transcribe, feed), feed,
                             std::move(input), order);
  });
}

myna_status myna_listen(myna_model* model, int32_t sample_rate, const myna_transcribe_options* options,
                        myna_job** job) {
  return giving(job, [&] {
    const auto whisper = loaded_as<LoadedWhisper>(model, "a transcription model");
    const TranscriptionOrder order = read_options(options);
    MonoResampler resampler = make_resampler(sample_rate, kSpeechRate);
    const auto feed = std::make_shared<AudioFeed>();
    return new Captioning(*model, start_captioning(*model->scheduler, whisper, order.transcribe, order.live, feed),
                          feed, std::move(resampler), order);
  });
}

myna_status myna_detect_speech(myna_model* model, const myna_audio* audio, const myna_vad_options* options,
                               myna_job** job) {
  return giving(job, [&] {
    const auto vad = loaded_as<LoadedVad>(model, "a VAD model");
    const VadOptions rules = read_options(options, {});
    std::unique_ptr<AudioInput> input = open_audio(audio, kSpeechRate);
    const auto feed = std::make_shared<AudioFeed>();
    return new Detection(*model, start_detection(*model->scheduler, vad, rules, feed), feed, std::move(input));
  });
}
