#include <algorithm>

#include "asr/languages.h"
#include "asr/output/fields.h"
#include "cli/batch.h"
#include "cli/commands.h"
#include "cli/inputs.h"
#include "cli/recognition_flags.h"
#include "cli/recording_progress.h"
#include "cli/speaker_flags.h"
#include "cli/terminal.h"
#include "cli/transcript_output.h"
#include "runtime/loaded_models.h"

namespace myna::cli {
namespace {

namespace fs = std::filesystem;

struct Arguments {
  std::vector<fs::path> paths, lists;
  OutputArguments output;
  ModelSpec model{.role = ModelRole::transcription};
  TranscriptionRequest request;
};

class PlanSink : public Sink {
 public:
  // `position` is among several plans, such as "(2 of 5)", and otherwise empty.
  PlanSink(const Plan& plan, const std::string& position, const TranscriptionRequest& request)
      : progress_(fmt::format("{} {}", display_name(plan.input), position)),
        detects_(request.options.languages.size() != 1),
        writer_(plan, request.output_options(), !position.empty()) {}

  void hear(const Channels& stretch) override { writer_.hear(stretch); }

  void progress(double seconds_done, std::optional<double> fraction) override {
    progress_.show(seconds_done, fraction);
  }

  void add(const Segment& segment) override {
    if (detects_ && can_show_status() && std::exchange(language_, segment.language) != segment.language) {
      print_note(fmt::format("myna: detected {} at {}\n", language_name(language_), whole_seconds(segment.start)));
    }
    writer_.add(segment);
  }

  void finish(RecordingSummary summary) override { writer_.finish(std::move(summary)); }

 private:
  RecordingProgress progress_;
  bool detects_;
  std::string language_;  // Of the last segment.
  PlanWriter writer_;
};

int transcribe(Arguments& arguments) {
  require_usage(!arguments.paths.empty() || !arguments.lists.empty(), "expected a file to transcribe");
  arguments.output.complete();
  for (const TranscriptFormat format : arguments.output.formats) arguments.request.prepare_for(format_info(format));
  for (const fs::path& list : arguments.lists) {
    std::ranges::move(read_path_list(list), std::back_inserter(arguments.paths));
  }
  const FoundInputs found = find_inputs(arguments.paths);
  for (const std::string& error : found.errors) print_error(error);
  const std::vector<Plan> plans = arguments.output.plans(found.inputs, arguments.lists);
  if (plans.empty()) return found.errors.empty() ? kSuccess : kFailure;

  std::vector<fs::path> inputs;
  std::ranges::transform(plans, std::back_inserter(inputs), &Plan::input);
  Batch batch(std::move(inputs), arguments.request.reader_options());
  const auto model = load_recognizer_for(arguments.request.speakers, arguments.model);
  const bool several = plans.size() + found.errors.size() > 1;
  const bool succeeded = batch.run(model, arguments.request, [&](std::size_t i) {
    const std::string position = several ? fmt::format("({} of {})", i + 1, plans.size()) : "";
    return std::make_unique<PlanSink>(plans[i], position, arguments.request);
  });
  return succeeded && found.errors.empty() ? kSuccess : kFailure;
}

std::vector<FlagGroup> flags(Arguments& arguments) {
  TranscriptionRequest& request = arguments.request;
  FlagGroup audio = audio_flags(request.audio);
  audio.flags.push_back(
      {"--files-from", "LIST", "Also take the paths in this file, one on each line", append_to(arguments.lists)});
  return with_recognition_flags(request, {transcription_model_flags(arguments.model),
                                          arguments.output.flags(),
                                          speaker_flags(request.speakers, arguments.model, kSpeakerFields),
                                          {"Text", bind_options(request.edits, kTextEditFields)},
                                          {"Subtitles", bind_options(request.cues, kCueFields)},
                                          audio});
}

}  // namespace

Command transcribe_command() {
  const auto arguments = std::make_shared<Arguments>();
  return {.name = "transcribe",
          .summary = "Turn recordings into text or subtitles",
          .examples =
              "Examples:\n"
              "  myna transcribe talk.mp3\n"
              "  myna transcribe film.mkv -o film.srt\n"
              "  myna transcribe meeting.m4a --speakers auto --speaker Ada=ada.wav --paragraphs\n"
              "  myna transcribe calls/ --speakers channels --format txt,html --output-dir out --skip-existing",
          .operands = Operands{.name = "FILE",
                               .help = "Audio or video, a folder of them, or - for standard input",
                               .many = true,
                               .set = append_to(arguments->paths)},
          .groups = flags(*arguments),
          .run = [arguments] { return transcribe(*arguments); }};
}

}  // namespace myna::cli
