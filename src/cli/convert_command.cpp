#include <unistd.h>

#include <array>

#include "asr/saved/conversion.h"
#include "cli/commands.h"
#include "cli/inputs.h"
#include "cli/terminal.h"
#include "cli/text_files.h"
#include "cli/transcript_output.h"
#include "media/recording_check.h"

namespace myna::cli {
namespace {

namespace fs = std::filesystem;

constexpr std::array kExtensions{".json", ".srt", ".vtt"};

struct Arguments {
  std::vector<fs::path> paths;
  OutputArguments output;
  ConversionOptions options;
};

SavedTranscript read_saved(const fs::path& file) {
  require(file != "-" || isatty(STDIN_FILENO) == 0, "expected a transcript on standard input, found a terminal");
  try {
    const std::string text = read_text(file);
    return blaming(display_name(file), [&] { return read_transcript(text); });
  } catch (const Error&) {
    require(!is_named_as_recording(file), "{} is a recording, not a transcript; myna transcribe makes one of it",
            display_name(file));
    throw;
  }
}

void carry_out(const Plan& plan, const ConversionOptions& options, bool is_one_of_several) {
  SavedTranscript saved = read_saved(plan.input);
  const OutputOptions writing = blaming(display_name(plan.input), [&] { return prepare_conversion(saved, options); });
  PlanWriter writer(plan, writing, is_one_of_several);
  for (const Segment& segment : saved.segments) writer.add(segment);
  writer.finish(std::move(saved.summary));
}

int convert(Arguments& arguments) {
  arguments.output.complete();
  const FoundInputs found = find_inputs(arguments.paths, {kExtensions, "JSON, SRT or WebVTT"});
  for (const std::string& error : found.errors) print_error(error);
  const std::vector<Plan> plans = arguments.output.plans(found.inputs);
  int status = found.errors.empty() ? kSuccess : kFailure;
  for (const Plan& plan : plans) {
    try {
      carry_out(plan, arguments.options, plans.size() + found.errors.size() > 1);
    } catch (const std::exception& error) {
      print_error(error.what());
      status = kFailure;
    }
  }
  return status;
}

}  // namespace

Command convert_command() {
  const auto arguments = std::make_shared<Arguments>();
  ConversionOptions& options = arguments->options;
  return {.name = "convert",
          .summary = "Write a saved transcript in another format",
          .examples =
              "Examples:\n"
              "  myna convert talk.json -o talk.srt\n"
              "  myna convert call.json --rename 1=Diane --rename 2=Sheila -o call.txt\n"
              "  myna convert film.srt --paragraphs --replace names.csv\n"
              "  myna convert transcripts/ --format vtt,txt --output-dir out",
          .operands = Operands{.name = "FILE",
                               .help = "JSON, SRT or WebVTT, a folder of them, or - for standard input",
                               .required = true,
                               .many = true,
                               .set = append_to(arguments->paths)},
          .groups = {arguments->output.flags(),
                     {"Text", bind_options(options.edits, kTextEditFields)},
                     {"Speakers", bind_options(options, kRenamingFields)},
                     {"Subtitles", bind_options(options.cues, kCueFields) + bind_options(options, kConversionFields)}},
          .run = [arguments] { return convert(*arguments); }};
}

}  // namespace myna::cli
