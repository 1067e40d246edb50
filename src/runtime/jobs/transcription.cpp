#include "runtime/jobs/transcription.h"

#include <algorithm>
#include <set>
#include <utility>

#include "asr/output/channel_merger.h"
#include "runtime/jobs/refusal.h"
#include "runtime/jobs/speaker_labeller.h"
#include "runtime/loaded_models.h"

namespace myna {
namespace {

constexpr std::int64_t kWindowSamples = std::int64_t{30} * kSpeechRate;

// In seconds of audio. Each update wakes the front's thread, which takes as long as a small step on many cores.
constexpr double kLeastProgress = 0.5;

constexpr std::size_t kMostUntaken = 8;

// Each speaker's channel is a recording of its own to the transcriber.
class TranscriptionJob final : public Producer<TranscriptionUpdate> {
 public:
  TranscriptionJob(std::shared_ptr<LoadedRecognizer> model, const TranscriptionRequest& request,
                   const AudioInput& audio, std::shared_ptr<AudioFeed> feed)
      : model_(std::move(model)),
        options_(request.options),
        source_(audio.may_stall() ? Transcriber::Source::live : Transcriber::Source::stored),
        has_channels_(request.channels_are_speakers()),
        may_overtake_(request.may_overtake),
        feed_(std::move(feed)),
        recordings_(has_channels_ ? audio.channels() : 1),
        merger_(static_cast<int>(recordings_.size())) {
    options_.start_time = audio.offset();
    options_.speaker_turns = request.speakers.by() == Speakers::By::turns;
    if (!request.use_vad) options_.vad.reset();
    if (has_channels_ && audio.channels() == 1) warn(audio.name() + " has one channel, so it has one speaker");
    request.speakers.check();
    if (!request.speakers.by_voices()) return;
    labeller_.emplace(model_->diarizer(), request.speakers.diarize_options(audio.offset()));
    options_.word_times = true;
  }

  bool step() override {
    // Opening tokenizes the prompt, so each channel takes a step of its own.
    if (const auto unopened = std::ranges::find(recordings_, nullptr); unopened != recordings_.end()) {
      open_or_refuse([&] { *unopened = model_->transcribers.bulk->open(options_, source_); });
      if (!recordings_.back()) return true;
    }
    if (labeller_ && labeller_->step()) return true;
    const bool has_fed = feed();
    TranscriptionUpdate update = collect();
    if (labeller_) label(update);
    const bool has_moved = update.progress >= progress_ + kLeastProgress;
    const bool has_new_language = std::exchange(language_, update.language) != update.language;
    if (!has_fed && !has_moved && !has_new_language && update.segments.empty() && !done()) return false;
    progress_ = update.progress;
    yield(std::move(update));
    return true;
  }

  bool done() const override { return is_transcribed() && !labeller_; }

  // The thread that would decode more of the recording is not even taking the results.
  bool waits_for_client() const override { return !is_finished_ && feed_->size() == 0 && untaken() >= kMostUntaken; }
  Batch* batch() override { return &model_->transcribers.bulk; }

 private:
  bool is_transcribed() const { return recordings_.back() && std::ranges::all_of(recordings_, &Recording::done); }

  // Speakers are decided over the whole recording, so all segments wait for its end. The labeller has then done its
  // job.
  void label(TranscriptionUpdate& update) {
    labeller_->hold(std::exchange(update.segments, {}));
    if (auto labelled = is_transcribed() ? labeller_->take() : std::nullopt) {
      warn(labeller_->warnings(*labelled));
      update.segments = std::move(labelled->segments);
      update.turns = std::move(labelled->turns);
      labeller_.reset();
    }
  }

  // It takes only a little, so that a step stays short. Returns whether it took anything from the feed.
  bool feed() {
    const std::int64_t before = frames_;
    while (frames_ - before < model_->transcribers.bulk->samples_of_a_step() &&
           ((may_overtake_ && frames_ <= kWindowSamples) || model_->transcribers.bulk->wants_audio())) {
      std::optional<Channels> stretch = feed_->take();
      if (!stretch) break;
      if (stretch->size() > recordings_.size()) stretch = Channels{average_of(*stretch)};
      for (std::size_t i = 0; i < recordings_.size(); ++i) recordings_[i]->push((*stretch)[i]);
      if (labeller_) labeller_->push(stretch->front());
      frames_ += std::ssize(stretch->front());
    }
    if (is_finished_ || !feed_->ended()) return frames_ > before;
    for (const auto& recording : recordings_) recording->finish();
    if (labeller_) labeller_->settle(rule::kInfinity);
    is_finished_ = true;
    return true;
  }

  TranscriptionUpdate collect() {
    double progress = rule::kInfinity;
    for (int channel = 0; channel < std::ssize(recordings_); ++channel) {
      Recording& recording = *recordings_[channel];
      for (const std::string& line : recording.take_warnings()) {
        if (warnings_.insert(line).second) warn(line);
      }
      std::vector<Segment> segments = recording.take_segments();
      for (Segment& segment : segments) segment.speaker = has_channels_ ? std::optional(channel) : std::nullopt;
      const double settled = recording.done() ? rule::kInfinity : options_.start_time + recording.settled();
      merger_.add(channel, std::move(segments), settled);
      progress = std::min(progress, recording.progress());
    }
    const Recording& surest = **std::ranges::max_element(recordings_, {}, &Recording::language_probability);
    return {merger_.take(), progress, surest.language(), surest.language_probability()};
  }

  std::shared_ptr<LoadedRecognizer> model_;
  TranscribeOptions options_;
  Transcriber::Source source_;
  bool has_channels_, may_overtake_;
  std::shared_ptr<AudioFeed> feed_;
  std::vector<std::shared_ptr<Recording>> recordings_;
  ChannelMerger merger_;
  std::optional<SpeakerLabeller> labeller_;
  std::set<std::string> warnings_;  // Each is sent once, though every channel may have it.
  std::int64_t frames_ = 0;         // Pushed to each recording.
  bool is_finished_ = false;

  // As they were last sent.
  double progress_ = 0;
  std::string language_;
};

}  // namespace

AudioReaderOptions TranscriptionRequest::reader_options() const {
  AudioReaderOptions reader = audio;
  if (channels_are_speakers()) reader.separate_channels = reader.suppress_bleed = true;
  return reader;
}

void TranscriptionRequest::prepare_for(const FormatInfo& format) {
  options.word_times |= format.needs_word_times;
  if (format.format == TranscriptFormat::rttm) expect_speakers();
}

void TranscriptionRequest::expect_speakers() {
  if (!speakers.speakers.by && !channels_are_speakers()) speakers.speakers.by = Speakers::By::voices;
}

OutputOptions TranscriptionRequest::output_options() const {
  return {.speakers = channels_are_speakers() || speakers.by_voices(),
          .words = options.word_times || speakers.by_voices(),
          .paragraphs = edits.paragraphs,
          .cues = cues};
}

Options transcription_options(TranscriptionRequest& request) {
  return bind_options(request.audio, kAudioReaderFields) + bind_options(request, kTranscriptionRequestFields) +
         bind_options(request.speakers, kSpeakerFields) + transcribe_options(request.options) +
         bind_options(request.edits, kTextEditFields) + bind_options(request.cues, kCueFields);
}

Transcription::Transcription(Scheduler& scheduler, std::shared_ptr<LoadedRecognizer> model, AudioInput audio,
                             const TranscriptionRequest& request)
    : AudioTask(scheduler, std::move(audio),
                [&](const AudioInput& input, const std::shared_ptr<AudioFeed>& feed) {
                  return std::make_unique<TranscriptionJob>(std::move(model), request, input, feed);
                }),
      edits_(request.edits),
      summary_{.translated = request.options.translate} {}

// The summary keeps the first warnings, so that a saved transcript shows that it may be incomplete.
WarningSink Transcription::noting(const WarningSink& warn) {
  return [this, &warn](std::string_view line) {
    constexpr std::size_t kMostKept = 20;
    if (summary_.warnings.size() < kMostKept) summary_.warnings.emplace_back(line);
    warn(line);
  };
}

bool Transcription::read_ahead(const WarningSink& warn) { return AudioTask::read_ahead(noting(warn)); }

std::optional<TranscriptionUpdate> Transcription::take(std::chrono::milliseconds patience, const WarningSink& warn) {
  std::optional<TranscriptionUpdate> update = AudioTask::take(patience, noting(warn));
  if (update) {
    edits_.apply(update->segments);
    if (!update->turns.empty()) summary_.turns = update->turns;
    summary_.language = update->language;
    summary_.language_probability = update->language_probability;
  }
  return update;
}

RecordingSummary Transcription::summary() const {
  RecordingSummary summary = summary_;
  summary.start = audio().offset();
  summary.end = summary.start + audio().seconds_read();
  return summary;
}

std::string transcribe_to_text(Scheduler& scheduler, std::shared_ptr<LoadedRecognizer> model, AudioInput audio,
                               const TranscribeOptions& options, const WarningSink& warn) {
  Transcription transcription(scheduler, std::move(model), std::move(audio), {.options = options});
  std::string text;
  while (const auto update = await_result(transcription, warn)) {
    for (const Segment& segment : update->segments) text += segment.text;
  }
  return std::string(trim(text));
}

}  // namespace myna
