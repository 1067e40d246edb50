#include "runtime/jobs/alignment.h"

#include <algorithm>
#include <utility>

#include "asr/align/aligner.h"
#include "asr/saved/read.h"
#include "documents/outline.h"
#include "media/recording_check.h"

namespace myna {
namespace {

// A script may open with a direction in braces, but no key follows that.
bool holds_json(std::string_view text) {
  return trim(text).starts_with('{') && trim(trim(text).substr(1)).starts_with('"');
}

// Speech that an earlier alignment found is not the writer's text, and will be found again.
Script script_in(SavedTranscript saved) {
  std::erase_if(saved.segments, [](const Segment& segment) { return segment.mismatch == Mismatch::not_in_text; });
  return {.segments = std::move(saved.segments), .has_cues = saved.is_subtitles};
}

Script script_in(std::string_view text) {
  try {
    return holds_json(text) || holds_subtitles(text) ? script_in(read_transcript(text)) : read_plain_script(text);
  } catch (const Error& error) {
    fail("cannot be read: {}", error.what());
  }
}

// The glossary is for the script, so what is heard is left as it is.
TranscriptionRequest for_hearing(TranscriptionRequest request) {
  request.options.word_times = true;
  request.edits = {};
  return request;
}

}  // namespace

Script read_script(std::string_view bytes, const std::filesystem::path& name, const DocumentOptions& options) {
  require(!starts_as_recording(bytes), "is a recording, not a text; the recording and its text may be swapped");
  const DocumentType type = options.type ? *options.type : document_type_of(name, bytes);
  Script script = script_in(type == DocumentType::text ? text_from(bytes, options.encoding)
                                                       : running_text(read_document(bytes, type, options)));
  require(!script.segments.empty(), "has no text to align");
  return script;
}

Alignment::Alignment(Scheduler& scheduler, std::shared_ptr<LoadedRecognizer> model, AudioInput audio, Script script,
                     const TranscriptionRequest& request)
    : transcription_(scheduler, std::move(model), std::move(audio), for_hearing(request)),
      script_(std::move(script)),
      edits_(request.edits),
      output_(request.output_options()) {
  // Cues that are to have other lines must be cut anew.
  constexpr CueLayout kUsual;
  script_.has_cues &=
      request.cues.max_line_width == kUsual.max_line_width && request.cues.max_lines == kUsual.max_lines;
  output_.speakers |= script_.has_speakers();
  output_.words = true;
  output_.keeps_cues = script_.has_cues;
}

std::optional<TranscriptionUpdate> Alignment::take(std::chrono::milliseconds patience, const WarningSink& warn) {
  if (std::optional<TranscriptionUpdate> update = transcription_.take(patience, warn)) {
    for (Segment& segment : std::exchange(update->segments, {})) {
      segment.tokens = std::vector<TimedToken>();
      heard_.push_back(std::move(segment));
    }
    return update;
  }
  if (!transcription_.ended() || std::exchange(has_ended_, true) || *is_cancelled_) return std::nullopt;
  return align(warn);
}

TranscriptionUpdate Alignment::align(const WarningSink& warn) {
  const RecordingSummary heard = transcription_.summary();
  edits_.apply(script_.segments);
  AlignedScript aligned = align_script(script_, std::exchange(heard_, {}), {heard.start, heard.end}, output_.cues);
  warnings_ = std::move(aligned.warnings);
  for (const std::string& line : warnings_) warn(line);
  return {.segments = std::move(aligned.segments),
          .progress = heard.end - heard.start,
          .language = heard.language,
          .language_probability = heard.language_probability};
}

void Alignment::cancel() const {
  *is_cancelled_ = true;
  transcription_.cancel();
}

RecordingSummary Alignment::summary() const {
  RecordingSummary summary = transcription_.summary();
  summary.warnings.insert(summary.warnings.end(), warnings_.begin(), warnings_.end());
  if (script_.has_speakers()) summary.turns.clear();  // They number the speakers in their own way.
  return summary;
}

}  // namespace myna
