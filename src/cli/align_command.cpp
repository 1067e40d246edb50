#include "cli/align_command.h"

#include <array>

#include "cli/inputs.h"
#include "cli/naming_text.h"
#include "cli/recognition_flags.h"
#include "cli/recording_progress.h"
#include "cli/speaker_flags.h"
#include "cli/terminal.h"
#include "cli/text_files.h"
#include "cli/transcript_output.h"
#include "media/recording_check.h"
#include "runtime/jobs/alignment.h"
#include "runtime/loaded_models.h"

namespace myna::cli {
namespace {

namespace fs = std::filesystem;

struct Arguments {
  std::vector<fs::path> paths;
  DocumentOptions document;
  OutputArguments output;
  ModelSpec model{.role = ModelRole::transcription};
  TranscriptionRequest request;
};

Script script_from(const fs::path& text, const DocumentOptions& options) {
  try {
    const std::string bytes = read_bytes(text);
    return naming_text(display_name(text), [&] { return read_script(bytes, text, options); });
  } catch (const Error&) {
    require_usage(!is_named_as_recording(text),
                  "{} is a recording, not a text; expected the recording first, and then its text", display_name(text));
    throw;
  }
}

int align(Arguments& arguments) {
  require_usage(arguments.paths.size() == 2, "expected a recording and its text, found {} file{}",
                arguments.paths.size(), arguments.paths.size() == 1 ? "" : "s");
  const fs::path &recording = arguments.paths[0], &text = arguments.paths[1];
  require_usage(recording != "-" || text != "-", "standard input cannot hold both the recording and its text");
  arguments.output.complete();
  const std::vector<Plan> plans =
      arguments.output.plans(std::array{Input{recording, recording.filename()}}, {&text, 1});
  if (plans.empty()) return kSuccess;

  Script script = script_from(text, arguments.document);
  auto opening = open_early(open_recording, recording, arguments.request.reader_options());
  const auto model = load_recognizer_for(arguments.request.speakers, arguments.model);

  AudioInput audio = opening.get();
  std::optional<PlanWriter> writer;
  audio.on_read = [&](const Channels& stretch) { writer->hear(stretch); };
  Scheduler scheduler;
  Alignment alignment(scheduler, model, std::move(audio), std::move(script), arguments.request);
  writer.emplace(plans.front(), alignment.output_options(), /*is_one_of_several=*/false);
  const RecordingProgress progress(display_name(recording));
  while (const auto update = await_result(alignment, print_warning)) {
    const double duration = alignment.audio().duration();
    progress.show(update->progress, duration > 0 ? std::optional(update->progress / duration) : std::nullopt);
    for (const Segment& segment : update->segments) writer->add(segment);
  }
  writer->finish(alignment.summary());
  clear_status();
  return kSuccess;
}

std::vector<FlagGroup> flags(Arguments& arguments) {
  TranscriptionRequest& request = arguments.request;
  return with_recognition_flags(request, {transcription_model_flags(arguments.model),
                                          arguments.output.flags(),
                                          speaker_flags(request.speakers, arguments.model, kSpeakerFields),
                                          {"Text", bind_options(arguments.document, kDocumentFields) +
                                                       bind_options(request.edits, kTextEditFields)},
                                          {"Subtitles", bind_options(request.cues, kCueFields)},
                                          audio_flags(request.audio)});
}

}  // namespace

Command align_command() {
  const auto arguments = std::make_shared<Arguments>();
  return {.name = "align",
          .summary = "Time a script, a transcript or subtitles against their recording",
          .examples =
              "Examples:\n"
              "  myna align talk.mp3 script.txt -o talk.srt\n"
              "  myna align film.mkv late.srt -o film.srt\n"
              "  myna align book.m4b book.epub -o book.json",
          .operands = Operands{.name = "FILE",
                               .help = "The recording, and then its text: plain, Markdown, HTML, EPUB, SRT, WebVTT or "
                                       "JSON. Either may be - for standard input",
                               .required = true,
                               .many = true,
                               .set = append_to(arguments->paths)},
          .groups = flags(*arguments),
          .run = [arguments] { return align(*arguments); }};
}

}  // namespace myna::cli
