#pragma once

#include <memory>
#include <string>
#include <vector>

#include "asr/edits/text_edits.h"
#include "asr/options.h"
#include "asr/output/writer.h"
#include "asr/transcript.h"
#include "runtime/audio_task.h"
#include "runtime/speaker_request.h"

namespace myna {

struct LoadedRecognizer;

// All that a caller can ask of a recording's transcription.
struct TranscriptionRequest {
  AudioReaderOptions reader_options() const;  // To open the recording with.

  // Whether each channel is transcribed apart, as one speaker. Reading all tracks implies it, since each is a channel,
  // unless speakers are to be told apart by their voices.
  bool channels_are_speakers() const {
    return speakers.by() == Speakers::By::channels || (audio.track == kAllTracks && !speakers.by_voices());
  }

  // Asks for whatever the format needs, such as word times. Call it for every format before making any writer.
  void prepare_for(const FormatInfo& format);
  void expect_speakers();  // Tells voices apart, unless the caller has chosen otherwise.
  OutputOptions output_options() const;

  AudioReaderOptions audio;
  TranscribeOptions options;
  bool use_vad = true;
  SpeakerRequest speakers;
  TextEdits edits;
  CueLayout cues;

  // The first window goes into the batch even when that is full, so that one client's short clip does not wait for
  // another's hour. A caller with many files of its own turns this off, or all of them would be in memory at once.
  bool may_overtake = true;
};

inline constexpr std::tuple kTranscriptionRequestFields{
    field("use_vad", &TranscriptionRequest::use_vad, rule::Switch(),
          "Use the VAD to skip silence and to cut the audio at pauses")};

Options transcription_options(TranscriptionRequest& request);  // Without kKnownSpeakerFields, which open files.

struct TranscriptionUpdate {
  std::vector<Segment> segments;  // Those that have become final, in order of their starts.
  double progress = 0;            // Seconds of audio that are transcribed.
  std::string language;           // Empty until it is known.
  float language_probability = 0;
  std::vector<SpeakerTurn> turns;  // Where voices are told apart, these and all segments come in the last update.
};

class Transcription : AudioTask<TranscriptionUpdate> {
 public:
  using AudioTask::audio, AudioTask::cancel, AudioTask::ended, AudioTask::has_taken_all_audio,
      AudioTask::kStretchesAhead;

  // `audio` was opened with the request's reader options.
  Transcription(Scheduler& scheduler, std::shared_ptr<LoadedRecognizer> model, AudioInput audio,
                const TranscriptionRequest& request);

  bool read_ahead(const WarningSink& warn);
  std::optional<TranscriptionUpdate> take(std::chrono::milliseconds patience, const WarningSink& warn);

  RecordingSummary summary() const;  // For a writer. It is complete once the task has ended.

 private:
  WarningSink noting(const WarningSink& warn);

  TextEdits edits_;
  RecordingSummary summary_;
};

// Waits for the whole text of a short recording.
std::string transcribe_to_text(Scheduler& scheduler, std::shared_ptr<LoadedRecognizer> model, AudioInput audio,
                               const TranscribeOptions& options, const WarningSink& warn);

}  // namespace myna
