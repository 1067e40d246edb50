#pragma once

#include <atomic>
#include <filesystem>
#include <memory>
#include <string_view>
#include <vector>

#include "asr/align/script.h"
#include "documents/reader.h"
#include "runtime/jobs/transcription.h"

namespace myna {

// A file's bytes as a script: plain text, Markdown, HTML, EPUB, SRT, WebVTT or a saved transcript's JSON. The content
// tells them apart, except that Markdown is known by the extension of `name`, which may be empty. An error's message
// follows the file's name.
Script read_script(std::string_view bytes, const std::filesystem::path& name = {}, const DocumentOptions& options = {});

// Times a script against its recording. It is a transcription whose segments are the script's, and all come in the last
// update, after a warning for each of the largest mismatches. Taking that throws if the script is not the recording's.
class Alignment {
 public:
  static constexpr std::size_t kStretchesAhead = Transcription::kStretchesAhead;

  // `audio` was opened with the request's reader options.
  Alignment(Scheduler& scheduler, std::shared_ptr<LoadedRecognizer> model, AudioInput audio, Script script,
            const TranscriptionRequest& request);

  bool read_ahead(const WarningSink& warn) { return transcription_.read_ahead(warn); }
  std::optional<TranscriptionUpdate> take(std::chrono::milliseconds patience, const WarningSink& warn);
  bool ended() const { return has_ended_; }
  void cancel() const;

  const AudioInput& audio() const { return transcription_.audio(); }
  const OutputOptions& output_options() const { return output_; }  // To write its segments with.
  RecordingSummary summary() const;

 private:
  TranscriptionUpdate align(const WarningSink& warn);

  Transcription transcription_;
  Script script_;
  TextEdits edits_;
  OutputOptions output_;
  std::vector<Segment> heard_;
  std::vector<std::string> warnings_;
  bool has_ended_ = false;
  std::unique_ptr<std::atomic<bool>> is_cancelled_ = std::make_unique<std::atomic<bool>>();  // Any thread may cancel.
};

}  // namespace myna
