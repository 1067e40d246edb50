#include "asr/output/writers.h"
#include "cli/commands.h"
#include "cli/destinations.h"
#include "cli/inputs.h"
#include "cli/recording_progress.h"
#include "cli/speaker_flags.h"
#include "cli/terminal.h"
#include "core/ascii.h"
#include "core/files.h"
#include "core/platform/descriptors.h"
#include "runtime/jobs/diarization.h"
#include "runtime/loaded_models.h"
#include "text/lists.h"

namespace myna::cli {
namespace {

enum class TurnFormat : std::uint8_t { rttm, json };
constexpr auto kFormatNames = std::to_array<std::string_view>({"rttm", "json"});

struct Arguments {
  std::filesystem::path input, output = "-";
  std::optional<TurnFormat> format;
  ModelSpec model{.role = ModelRole::diarization};
  AudioReaderOptions audio;
  SpeakerRequest request;
};

TurnFormat format_of(const Arguments& arguments) {
  if (arguments.format) return *arguments.format;
  const std::string extension = lower_case(arguments.output.extension().string());
  const bool is_of_transcripts = !extension.empty() && find_format(extension.substr(1));
  require_usage(!is_of_transcripts || has_word(".rttm .json .txt", extension),
                "turns have no text for a {} file; `myna transcribe --speakers auto` writes one", extension);
  return extension == ".json" ? TurnFormat::json : TurnFormat::rttm;
}

int diarize(Arguments& arguments) {
  if (arguments.output == kStandardOutputPath) arguments.output = "-";
  const TurnFormat format = format_of(arguments);
  check_destinations({&arguments.input, 1}, {&arguments.output, 1});
  std::future<AudioInput> opening = open_early(open_recording, arguments.input, arguments.audio);
  const auto diarizer = load_as<LoadedDiarizer>(arguments.model, load_context());

  Scheduler scheduler;
  AudioTask<DiarizationUpdate> task = start_diarization(scheduler, diarizer, opening.get(), arguments.request);
  const std::string name = display_name(arguments.input);
  const RecordingProgress progress(name);
  std::vector<SpeakerTurn> turns;
  while (auto update = await_result(task, print_warning)) {
    const double duration = task.audio().duration();
    progress.show(update->progress, duration > 0 ? std::optional(update->progress / duration) : std::nullopt);
    turns = std::move(update->turns);
  }
  clear_status();

  const double end = task.audio().offset() + task.audio().seconds_read();
  const std::string text = format == TurnFormat::json ? turns_as_json(turns, name, end) : turns_as_rttm(turns, name);
  if (arguments.output == "-") {
    print_result(text);
  } else {
    write_file_atomically(arguments.output, text);
  }
  return kSuccess;
}

FlagGroup output_flags(Arguments& arguments) {
  const auto set_format = [&arguments](const std::string& text) {
    arguments.format = parse_value(rule::Choice<TurnFormat>{kFormatNames}, text);
  };
  return {"Output",
          {{"-f,--format", "F", "rttm or json [json if -o ends so, or rttm]", set_format},
           {"-o,--output", "PATH", "Write to this file [standard output]", name_into(arguments.output)}}};
}

}  // namespace

Command diarize_command() {
  const auto arguments = std::make_shared<Arguments>();
  return {.name = "diarize",
          .summary = "Print who speaks when, without transcribing",
          .examples =
              "Examples:\n"
              "  myna diarize meeting.mp3 -o meeting.rttm\n"
              "  myna diarize call.wav --speakers 2 --speaker Ada=ada.wav --format json",
          .operands = Operands{.name = "FILE",
                               .help = "Audio or video, or - for standard input",
                               .required = true,
                               .set = text_into(arguments->input)},
          .groups = {speaker_flags(arguments->request, arguments->model, kVoiceCountFields),
                     output_flags(*arguments),
                     audio_flags(arguments->audio),
                     {"Device", device_options(arguments->model)}},
          .run = [arguments] { return diarize(*arguments); }};
}

}  // namespace myna::cli
